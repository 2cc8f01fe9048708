# python -m sweep study options
env: four_rooms
learner: [deferred, dense]
rank: [16, 64]
lambda: 0.5
gamma: 0.95
alpha: 0.02
steps: 200000
truth.states: 200
truth.rollouts: 400
seeds: 3
