"""Ready-made experiments, one a file. Each has a `run(lab)` and a file in conf/study."""
