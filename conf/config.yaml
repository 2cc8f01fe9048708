# python -m sweep
# The defaults. A grid file, then the command line, replace them. See docs/configuration.md.

# What a trial is. Each of these can be an axis.
learner: deferred
env: mountain_car
policy: null      # pumping, or random where states are finite
features: null    # tiles, or one_hot where states are finite
rank: 32
lambda: 0.9
gamma: 0.99
alpha: 0.01
buffer: null      # the rank
steps: 20000
evaluations: 20
time_limit: 1000
truth:
  states: 1000
  rewards: 16
  rollouts: 32

# How the sweep runs.
seeds: 5
seed: null        # particular seeds, in place of 0 to seeds - 1
confirm: 5
tolerance: 0.1
output: results
experiment: sr
tracking_uri: null
store_wait: 300
workers: null
ray:
  address: null
