"""From conf/, a grid file and overrides to a checked plan of trials."""
