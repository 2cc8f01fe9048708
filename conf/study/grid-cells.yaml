# python -m sweep study grid-cells
env: [open_room, hairpin]
rank: 64
gamma: 0.95
lambda: 0
alpha: 0.05
steps: 1000000
seeds: 1
