# python -m sweep env=mountain_car
_target_: sr.MountainCar
start: random
