"""The limits on a recording, and the error that points at a row."""

MOST_FRAMES = 20_000_000
MOST_AXES = 64
MOST_VALUES = 40_000_000  # frames × axes
MOST_TEXT_BYTES = 4 * 10**9


class RowError(ValueError):
    """Bad input in one row. A reader that knows the file's own numbering words it anew."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = int(row), cause

    def __str__(self) -> str:
        return f"row {self.row} (counted from 0): {self.cause}"


def check_size(frames: int, axes: int = 1) -> None:
    if axes > MOST_AXES:
        raise ValueError(f"the state has {axes:,} axes; the limit is {MOST_AXES}. A row is a frame")
    if frames > (most := min(MOST_FRAMES, MOST_VALUES // max(axes, 1))):
        raise ValueError(f"it has more than the limit of {most:,} frames: split it, or thin it")
