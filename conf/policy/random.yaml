# python -m sweep policy=random gamma=0.9
_target_: sr.RandomPolicy
