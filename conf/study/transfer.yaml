# python -m sweep study transfer
learner: [deferred, dense]
rank: [8, 32, 128]
alpha: 0.02
steps: 50000
seeds: 3
