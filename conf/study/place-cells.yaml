# python -m sweep study place-cells
env: [track, barrier]
learner: dense
gamma: 0.95
lambda: 0.5
alpha: 0.02
steps: 1000000
seeds: 1
