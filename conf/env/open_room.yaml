# python -m sweep env=open_room alpha=0.1
_target_: sr.GridWorld
layout: open_room
