# python -m sweep study control
env:
  - four_rooms
  - _target_: sr.MountainCar    # with fewer tiles than usual, because each action has its own
    _suggests_: {features.tilings: 8, features.tiles: 6}
policy: random
learner: [deferred, dense]
rank: [8, 32, 128]
gamma: 0.95
lambda: 0
alpha: [0.03, 0.1, 0.3, 1, 1.5, 2]  # in units of 1/‖φ‖², so that one list suits all features
steps: 20000
time_limit: 50        # short episodes spread the experience
truth.rewards: 16     # goals
truth.states: 64      # starts of rollouts
seeds: 3
