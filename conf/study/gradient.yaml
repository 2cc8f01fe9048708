# python -m sweep study gradient
policy.epsilon: 0.3
learner: [deferred, dense]
rank: [4, 16, 64]
steps: 100000
truth.rollouts: 64
seeds: 3
