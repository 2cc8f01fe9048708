# python -m sweep policy=pumping policy.epsilon=0,0.3
_target_: sr.Pumping
epsilon: 0.0
