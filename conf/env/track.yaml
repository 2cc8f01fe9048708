# python -m sweep env=track alpha=0.1
_target_: sr.GridWorld
layout: track
