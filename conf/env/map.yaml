# python -m sweep env=map 'env.layout="S..R.."'
_target_: sr.GridWorld
layout: S....G
