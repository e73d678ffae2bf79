"""Boosted decision trees, run on all the blocks of a page at once.

A column of features is one long integer with 16 bits for each block, so that one addition compares every
block with a threshold. That is much faster than a loop over the blocks, and needs no NumPy, which
is large and slow to import.
"""

import struct
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, repeat
from operator import sub
from typing import Any

SCALE = 256  # a score is the log-odds times this
_AT_ONCE = 2000  # blocks, which bounds the memory that a huge page takes
_FEW = 64  # blocks; up to so many, the offsets are kept for the next page
_BIAS = 1 << 15  # keeps a negative score inside its 16 bits

# The feature, the least value that goes right, what going right adds to the score, and the numbers of the
# splits that follow on the left and on the right. At a leaf that number is 0.
Split = Sequence[int]


class Forest:
    def __init__(self, base: int, trees: Sequence[Sequence[Split]]) -> None:
        self._base = base  # the score of a block that goes left everywhere
        self._roots = [_linked(tree, 0) for tree in trees]

    def scores(self, rows: Sequence[bytes]) -> list[int]:
        return [score for at in range(0, len(rows), _AT_ONCE) for score in self._scores(rows[at : at + _AT_ONCE])]

    def _scores(self, rows: Sequence[bytes]) -> list[int]:
        columns, count = _columns_of(rows), len(rows)
        offsets = _offsets(count) if count > _FEW else _offsets_of_few(count)
        everyone = offsets[0]
        total = everyone * (_BIAS + self._base)
        splits, arrivals = self._roots.copy(), [everyone] * len(self._roots)  # both grow as the loop goes on
        for (feature, threshold, gain, on_left, on_right), blocks in zip(splits, arrivals, strict=True):
            if right := (columns[feature] + offsets[threshold]) & blocks:
                total += right * gain
                if on_right:
                    splits.append(on_right)
                    arrivals.append(right)
                if on_left and right != blocks:
                    splits.append(on_left)
                    arrivals.append(blocks ^ right)
            elif on_left:
                splits.append(on_left)
                arrivals.append(blocks)
        lanes = struct.unpack(f"<{count}H", (total >> 8).to_bytes(2 * count, "little"))
        return [lane - _BIAS for lane in lanes]


def _linked(tree: Sequence[Split], number: int) -> tuple[Any, ...]:
    """Return a split with those that follow it in place of their numbers."""
    *test, on_left, on_right = tree[number]
    return (*test, on_left and _linked(tree, on_left), on_right and _linked(tree, on_right))


def _columns_of(rows: Sequence[bytes]) -> list[int]:
    """Return each feature of all the blocks as one long integer."""
    data, width, size = b"".join(rows), len(rows[0]), 2 * len(rows)
    lanes = bytearray(2 * len(data))
    lanes[::2] = b"".join([data[feature::width] for feature in range(width)])
    return [int.from_bytes(column, "little") for column in struct.unpack(f"{size}s" * width, lanes)]


def _offsets(count: int) -> list[int]:
    """Adding the one for a threshold carries into a block's ninth bit exactly when its value reaches the threshold."""
    ones = int.from_bytes(b"\x01\x00" * count, "little")
    return list(accumulate(repeat(ones, 255), sub, initial=ones << 8))


_offsets_of_few = cache(_offsets)
