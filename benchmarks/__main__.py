"""python -m benchmarks [learners] [overheads] [sweeps] [scale] [studies]"""

import importlib
import os
import sys

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

for section in sys.argv[1:] or ["learners", "overheads", "sweeps", "scale", "studies"]:
    importlib.import_module(f"benchmarks.{section}").main()
