# python -m sweep study stability
learner: [incremental, deferred]
learner.repair: [true, false]
rank: 32
steps: 500000
evaluations: 25
seeds: 1
