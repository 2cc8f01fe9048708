"""Running a trial from its description. It is pure, and all that a worker imports."""
