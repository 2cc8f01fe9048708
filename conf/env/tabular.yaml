# python -m sweep env=tabular 'env.transitions=[[0.9,0.1],[0.5,0.5]]'
_target_: sr.Tabular
