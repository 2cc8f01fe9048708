"""Ray: starting or joining it, and keeping it fed. No other package imports it."""

import os

os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")  # or `uv run` uploads the folder
