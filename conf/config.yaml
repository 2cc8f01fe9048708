# python -m sweep
# What a trial is by default. A grid file, then the command line, replace these, and each can be an
# axis. See docs/configuration.md.
defaults:
  - learner: deferred
  - env: mountain_car
  - policy: null      # pumping, or random where states are finite
  - features: null    # tiles, or one_hot where states are finite
  - _self_

rank: 32
lambda: 0.9
gamma: 0.99
alpha: 0.01
buffer: null          # the rank
half_life: null       # a constant step size
steps: 20000
evaluations: 20
time_limit: 1000
truth:
  states: 1000
  rewards: 16
  rollouts: 32
data:                 # for a recording
  folds: 5
