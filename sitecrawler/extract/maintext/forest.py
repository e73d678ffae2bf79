"""Boosted decision trees, run on all the blocks of a page at once.

A column of features is one long integer with 16 bits for each block, so that one addition compares every
block with a threshold. That is much faster than a loop over the blocks, and needs no NumPy, which
is large and slow to import.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, repeat
from operator import sub

SCALE = 256  # a score is the log-odds times this
_AT_ONCE = 2000  # blocks, which bounds the memory that a huge page takes
_BIAS = 1 << 15  # keeps a negative score inside its 16 bits

# The feature, the least value that goes right, what going right adds to the score, and the numbers of the
# splits that follow on the left and on the right. At a leaf that number is 0.
Split = Sequence[int]


class Columns(dict[int, int]):
    """The features of a page's blocks, each a byte, made into long integers when they are first used."""

    def __init__(self, rows: Sequence[bytes]) -> None:
        self.count = len(rows)
        self._data, self._width = b"".join(rows), len(rows[0])
        self._lanes = bytearray(2 * self.count)

    def __missing__(self, feature: int) -> int:
        self._lanes[::2] = self._data[feature :: self._width]
        self[feature] = column = int.from_bytes(self._lanes, "little")
        return column


@dataclass(frozen=True)
class Forest:
    base: int  # the score of a block that goes left everywhere
    trees: Sequence[Sequence[Split]]

    def scores(self, rows: Sequence[bytes]) -> list[int]:
        return [score for at in range(0, len(rows), _AT_ONCE) for score in self._scores(rows[at : at + _AT_ONCE])]

    def _scores(self, rows: Sequence[bytes]) -> list[int]:
        columns, count = Columns(rows), len(rows)
        ones = int.from_bytes(b"\x01\x00" * count, "little")
        everyone = ones << 8
        # Adding 256 - threshold carries into a block's ninth bit exactly when its value reaches the threshold.
        offsets = list(accumulate(repeat(ones, 255), sub, initial=everyone))
        total = everyone * (_BIAS + self.base)
        for tree in self.trees:
            reached = [(tree[0], everyone)]
            for (feature, threshold, gain, on_left, on_right), blocks in reached:
                if right := (columns[feature] + offsets[threshold]) & blocks:
                    total += right * gain
                    if on_right:
                        reached.append((tree[on_right], right))
                if on_left and right != blocks:
                    reached.append((tree[on_left], blocks ^ right))
        lanes = struct.unpack(f"<{count}H", (total >> 8).to_bytes(2 * count, "little"))
        return [lane - _BIAS for lane in lanes]
