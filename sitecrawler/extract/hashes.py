"""A page's blocks as numbers, for comparing the pages of a site without their text."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from zlib import crc32

from sitecrawler.extract.blocks import Block

_BYTES_PER_BLOCK = 13
_LONGEST = 0xFFFF


@dataclass(frozen=True, slots=True)
class BlockHashes:
    """One value in each column for each block, in the order of the page.

    `data` is the same on every platform, so a job can store it. A column is unpacked each time it is asked for.
    """

    data: bytes = b""

    def __len__(self) -> int:
        return len(self.data) // _BYTES_PER_BLOCK

    @property
    def texts(self) -> tuple[int, ...]:
        """The CRC-32 of each block's text and the addresses of its images."""
        return self._column("I", 0)

    @property
    def places(self) -> tuple[int, ...]:
        """The CRC-32 of the tags, ids and classes of each block's ancestors. Like siblings share a place."""
        return self._column("I", 4)

    @property
    def lengths(self) -> tuple[int, ...]:
        """The characters of text, up to 65,535."""
        return self._column("H", 8)

    @property
    def flags(self) -> tuple[int, ...]:
        """The flags that `extract.blocks` defines."""
        return self._column("H", 10)

    @property
    def link_percents(self) -> tuple[int, ...]:
        """The share of the text that is inside links. A linked image without text has 100."""
        return self._column("B", 12)

    def _column(self, code: str, bytes_before: int) -> tuple[int, ...]:
        return struct.unpack_from(f"<{len(self)}{code}", self.data, bytes_before * len(self))


def text_hash(block: Block) -> int:
    return crc32(("\n".join([block.text, *block.images]) if block.images else block.text).encode())


def hash_blocks(blocks: Sequence[Block]) -> BlockHashes:
    lengths = [len(block.text) for block in blocks]
    return _pack(
        list(map(text_hash, blocks)),
        [block.box.place for block in blocks],
        lengths,
        [block.flags for block in blocks],
        [block.link_length and 100 * block.link_length // (len(block.text) or 1) for block in blocks],
    )


def hash_lines(text: str) -> BlockHashes:
    """Hash a plain text file, whose blocks are its lines."""
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    zeros = [0] * len(lines)
    return _pack([crc32(line.encode()) for line in lines], zeros, list(map(len, lines)), zeros, zeros)


def _pack(texts: list[int], places: list[int], lengths: list[int], flags: list[int], links: list[int]) -> BlockHashes:
    if lengths and max(lengths) > _LONGEST:
        lengths = [min(length, _LONGEST) for length in lengths]
    count = len(texts)
    return BlockHashes(struct.pack(f"<{2 * count}I{2 * count}H{count}B", *texts, *places, *lengths, *flags, *links))
