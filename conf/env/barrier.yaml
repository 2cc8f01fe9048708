# python -m sweep env=barrier alpha=0.1
_target_: sr.GridWorld
layout: barrier
