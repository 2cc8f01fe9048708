# python -m sweep learner=deferred
_target_: sr.DeferredSR
repair: true
