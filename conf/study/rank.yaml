# python -m sweep study rank
learner: [deferred, dense]
rank: [2, 4, 8, 16, 32, 64, 128]
alpha: 0.02
steps: 50000
seeds: 5
