"""Running trials: the pure functions, and the Ray cluster that calls them."""
