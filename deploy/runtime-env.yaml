# ray job submit --runtime-env deploy/runtime-env.yaml -- python -m sweep +grid
# For a cluster that has only Ray. Installing the checkout brings its dependencies.
working_dir: .
pip:
  - ${RAY_RUNTIME_ENV_CREATE_WORKING_DIR}
