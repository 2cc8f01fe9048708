# python -m sweep learner=dense
_target_: sr.DenseSR
