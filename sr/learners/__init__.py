"""The four SR learners, which share the interface of `sr.learners.base.BlockLearner`."""
