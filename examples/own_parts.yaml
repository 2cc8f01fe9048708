# python -m sweep +grid=examples/own_parts.yaml
env:
  _target_: own_parts.Corridor
  wind: 0.02
learner:
  - dense
  - _target_: own_parts.BatchTD
    batch: [4, 16]
features: rbf
gamma: 0.9
alpha: [0.003, 0.01, 0.03]
steps: 4000
seeds: 3
