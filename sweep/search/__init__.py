"""Strategies: the results so far in, the next trials out."""
