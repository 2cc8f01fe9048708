"""Grid worlds drawn as text."""

import numpy as np

from sr.arrays import Array
from sr.envs.tabular import Tabular

MOVES = {"^": (-1, 0), ">": (0, 1), "v": (1, 0), "<": (0, -1)}
MOST_CELLS = 5_000  # transitions are dense

LAYOUTS = {
    "open_room": "\n".join(["." * 15] * 15),
    "four_rooms": """
        .....#.....
        .....#.....
        ...........
        .....#.....
        .....#.....
        #.####.....
        .....###.##
        .....#.....
        .....#.....
        ...........
        .....#....R
    """,
    "track": ">" * 39 + "G",
    "hairpin": "\n".join(["..#.....#.....", *["..#..#..#..#.."] * 12, ".....#.....#.."]),
    "barrier": "\n".join([*["." * 15] * 4, *[".......#......."] * 7, *["." * 15] * 4]),
}


class GridWorld(Tabular):
    """Actions 0 to 3 move up, right, down and left. A move into a wall or an edge stays put.

    `layout` is a name in `LAYOUTS` or a map of these marks:

        #  wall      .  floor      S  start (without one, any floor)
        R  pays 1 for each step spent on it      G  entering it pays 1 and ends the episode
        ^ > v <  one-way floor: a move against the arrow stays put
    """

    axis_names = ("column", "row")

    def __init__(self, layout: str = "four_rooms") -> None:
        marks = _parse(LAYOUTS.get(layout, layout))
        self.shape = marks.shape
        self.cells = np.argwhere(marks != "#")
        self.coordinates = self.cells[:, ::-1].astype(np.float64)
        kinds, states = marks[marks != "#"], np.arange(len(self.cells))
        number = np.full(np.add(self.shape, 2), -1)
        number[tuple(self.cells.T + 1)] = states

        transitions = np.zeros((len(MOVES), len(states), len(states)))
        for action, move in enumerate(MOVES.values()):
            after = number[tuple((self.cells + 1 + move).T)]
            blocked = (after < 0) | (kinds == list(MOVES)[action - 2])
            transitions[action, states, np.where(blocked, states, after)] = 1.0
        goal = kinds == "G"
        super().__init__(
            transitions,
            (kinds == "R") + transitions @ goal if goal.any() or "R" in kinds else None,
            np.flatnonzero(goal).tolist(),
            (kinds == "S").astype(np.float64) if "S" in kinds else None,
        )

    def image(self, values: Array) -> Array:
        """One number a state, laid out on the map, with NaN on the walls."""
        image = np.full(self.shape, np.nan)
        image[tuple(self.cells.T)] = values
        return image


def _parse(layout: str) -> np.typing.NDArray[np.str_]:
    lines = [line.strip() for line in layout.strip().splitlines()]
    if unknown := set("".join(lines)) - set("#.SRG^>v<"):
        raise ValueError(
            f"layout must be one of {', '.join(LAYOUTS)} or a map of the marks #.SRG^>v<, "
            f"but it holds {''.join(sorted(unknown))!r}"
        )
    if len({len(line) for line in lines}) != 1:
        raise ValueError("every line of a layout must have the same length")
    marks = np.array([list(line) for line in lines])
    if not 2 <= (marks != "#").sum() <= MOST_CELLS:
        raise ValueError(f"a layout must have 2 to {MOST_CELLS:,} open cells")
    return marks
