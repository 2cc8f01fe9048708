# python -m sweep env=frozen_lake
_target_: sr.Gym
id: FrozenLake-v1
_suggests_:
  truth.states: 200
