"""Makes forager.csv: a simulated animal in a 1 m box, tracked at 10 Hz for 15 minutes."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def forager(frames: int = 9_000, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    velocity = lfilter([1.0], [1.0, -0.9], rng.normal(0.0, 0.007, (2, frames)))
    x, y = abs(velocity.cumsum(axis=1) % 2 - 1).round(3)  # the walls reflect
    food = (np.hypot(x - 0.75, y - 0.25) < 0.2).astype(int)
    table = pd.DataFrame({"t": np.arange(frames) / 10, "x": x, "y": y, "food": food})
    for first in rng.integers(frames, size=8):  # the tracker loses it for half a second
        table.loc[first : first + 4, ["x", "y"]] = np.nan
    return table


if __name__ == "__main__":
    forager().to_csv(Path(__file__).with_suffix(".csv"), index=False, na_rep="NA")
