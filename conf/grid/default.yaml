# python -m sweep +grid
learner: [deferred, dense]
rank: [4, 16, 64]
lambda: [0, 0.5, 0.9]
gamma: [0.9, 0.99]
alpha: [0.003, 0.01, 0.03, 0.1, 0.3]
seeds: 5
