# python -m sweep env=four_rooms alpha=0.1
_target_: sr.GridWorld
layout: four_rooms
