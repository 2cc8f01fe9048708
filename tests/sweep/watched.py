"""Learners for the tests of MLflow's UI."""

import time
from pathlib import Path

import sr
from tests.sweep.parts import in_worker


class Counting(sr.DeferredSR):
    def diagnostics(self):
        return super().diagnostics() | {"hundreds": self.steps / 100}


class Gated(sr.DenseSR):
    """At γ = 0.5, it waits for as long as the working folder holds a file called `closed`."""

    def diagnostics(self):
        while self.gamma == 0.5 and in_worker() and Path("closed").exists():
            time.sleep(0.05)
        return super().diagnostics()
