# python -m sweep +grid=smoke
learner: [deferred, dense]
rank: [4, 16]
alpha: [0.03, 0.3]
steps: 2000
evaluations: 5
seeds: 2
confirm: 2
