# python -m sweep env=gym env.id=CliffWalking-v1 gamma=0.5 truth.states=100 rank=8
_target_: sr.Gym
_suggests_:
  policy: random
