"""The talk's experiments, one a file. Each has a `run(lab)` and a file in conf/study."""
