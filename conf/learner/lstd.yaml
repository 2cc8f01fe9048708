# python -m sweep learner=lstd
_target_: sr.LeastSquaresSR
