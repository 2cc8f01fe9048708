"""python -m benchmarks [SECTION ...], where a section is one of the modules below."""

import importlib
import os
import sys

SECTIONS = (
    "learners", "sweeps", "released", "storage", "scale", "search", "stability", "overheads",
    "studies",
)  # fmt: skip

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

for section in sys.argv[1:] or SECTIONS:
    importlib.import_module(f"benchmarks.{section}").main()
