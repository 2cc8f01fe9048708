# python -m sweep features=fourier alpha=0.001
_target_: sr.FourierBasis
order: 7
