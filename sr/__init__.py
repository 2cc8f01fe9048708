"""Successor representations: environments, features, learners and ground truth.

Names load on first use, so that a program pays for numba and SciPy only if it needs them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
