# ray job submit --runtime-env deploy/runtime-env.yaml -- python -m sweep +grid
# For a cluster that has only Ray. It gets the versions that `make` installs, extras included.
# `ray job submit` reads the file itself, so a changed pin makes a new environment.
working_dir: .
pip: constraints.txt
