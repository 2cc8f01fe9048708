# python -m sweep features=rbf
_target_: sr.RadialBasis
centers: 10
width: 1.0
