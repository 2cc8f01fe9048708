# python -m sweep features=tiles features.tilings=4,8
_target_: sr.TileCoding
tilings: 10
tiles: 10
