# python -m sweep env=hairpin alpha=0.1
_target_: sr.GridWorld
layout: hairpin
