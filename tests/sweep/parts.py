"""Learners that dawdle or misbehave, in workers only."""

import os
import sys
import time
from pathlib import Path

import sr


def in_worker():
    return "default_worker" in sys.argv[0]


class Slow(sr.DeferredSR):
    def diagnostics(self):
        time.sleep(0.3 * (self.steps == 300 and in_worker()))
        return super().diagnostics()


class Faulty(sr.DeferredSR):
    """Raises or dies for as long as a file called `cured` is missing from the working folder."""

    def __init__(self, *args, fault: str = "none", **kwargs):
        super().__init__(*args, **kwargs)
        if in_worker() and not Path("cured").exists():
            if fault == "raises":
                raise RuntimeError("the sky fell")
            if fault == "dies":
                os._exit(1)


class Threads(sr.DenseSR):
    def diagnostics(self):
        from threadpoolctl import threadpool_info

        return {"threads": max(pool["num_threads"] for pool in threadpool_info())}


class NoPredict:
    def update(self, phi, phi_next, terminated, truncated): ...


class Buggy:
    n_features = 2

    def __call__(self, states):
        return statse  # noqa: F821
