# python -m sweep +grid=paper
learner: [deferred, incremental, dense, lstd]
rank: [4, 8, 16, 32, 64, 128]
lambda: [0, 0.5, 0.8, 0.9, 0.95]
gamma: [0.9, 0.99]
alpha: logspace(1e-3, 1, 10)
steps: 50000
seeds: 20
confirm: 20
