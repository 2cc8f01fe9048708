# python -m sweep features=one_hot alpha=0.1
_target_: sr.OneHot
bins: 20
