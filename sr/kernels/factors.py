"""Storage for W = UΣ and V that rotates only the rows in use.

Every block multiplies both factors by a k × k matrix, yet reads few of their rows. So rows are
kept in three runs. *Hot* rows are up to date. *Cold* rows still await the product of the recent
rotations, which rides along as k extra hot rows. The rest were never visited and are zero.

    row:  0 … k             k … hot    hot … visited    visited … k + n
          owed rotation     hot        cold             zero
"""

from typing import NamedTuple

import numpy as np

from sr.arrays import Array, Indices
from sr.kernels.compiler import in_place, spliced
from sr.kernels.rotation import rotate

HOT, VISITED, WORK = range(3)
_SWAP = 16  # moving a row costs about as much as rotating it by a matrix of this size


class Factors(NamedTuple):
    left: Array  # (k + n, k): W
    right: Array  # (k + n, k): V
    row: Indices  # (n,): where each feature is kept
    feature: Indices  # (k + n,): the inverse of `row`
    marks: Indices  # HOT, VISITED, and WORK: needless rotations of rows since the last cooling


@in_place
def _swap(factors: Factors, i: int, j: int) -> None:
    left, right, row, feature, _ = factors
    feature[i], feature[j] = feature[j], feature[i]
    row[feature[i]], row[feature[j]] = i, j
    for c in range(left.shape[1]):
        left[i, c], left[j, c] = left[j, c], left[i, c]
    for c in range(left.shape[1]):
        right[i, c], right[j, c] = right[j, c], right[i, c]


@spliced
def _catch_up(factors: Factors, first: int, last: int) -> None:
    if factors.marks[WORK] > 0:
        for side in (factors.left, factors.right):
            rotate(side[first:last], side[: side.shape[1]])


@in_place
def warm(factors: Factors, features: Indices, rows: Indices) -> None:
    """Make these features' rows hot, and note in `rows` where they now are."""
    row, marks = factors.row, factors.marks
    first = marks[HOT]
    for j in range(len(features)):
        feature = np.uint64(features[j])
        for mark in (VISITED, HOT):
            if row[feature] >= marks[mark]:
                if row[feature] > marks[mark]:
                    _swap(factors, row[feature], marks[mark])
                marks[mark] += 1
        rows[j] = row[feature]
    _catch_up(factors, first, marks[HOT])


@spliced
def rotate_hot(factors: Factors, left: Array, right: Array, needed: int) -> None:
    """W ← W @ left and V ← V @ right, for a block that uses `needed` of the hot rows."""
    hot = factors.marks[HOT]
    rotate(factors.left[:hot], left)
    rotate(factors.right[:hot], right)
    factors.marks[WORK] += hot - needed


@spliced
def cool(factors: Factors) -> None:
    """Start a new hot run once this one has wasted the cost of updating and moving every row."""
    marks, k = factors.marks, factors.left.shape[1]
    if marks[WORK] * k < marks[VISITED] * (k + _SWAP):
        return
    _catch_up(factors, marks[HOT], marks[VISITED])
    marks[HOT], marks[WORK] = k, 0
    for i in range(k):
        for j in range(k):
            factors.left[i, j] = factors.right[i, j] = i == j
