# python -m sweep learner=incremental
_target_: sr.IncrementalSR
repair: true
