# python -m sweep study spectrum
env: [mountain_car, four_rooms]
seeds: 1
