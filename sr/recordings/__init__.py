"""Recorded trajectories: reading them, cutting them at gaps, and scoring learners on them."""
