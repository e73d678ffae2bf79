"""Reading one version of a page, to compare it with another. This runs in a reader process."""

from collections.abc import Collection

from sitecrawler.extract.extraction import Extraction
from sitecrawler.extract.hashes import positions
from sitecrawler.extract.page import Extracted, Source, blocks_of, extract_stored


def read_version(
    packed: Source, extraction: Extraction, is_outdated: bool, packed_text: bytes | None, noise: Collection[int]
) -> tuple[Extracted | None, dict[int, str]]:
    """Return its text and fields if the stored ones are outdated, and the text at each of the positions in `noise`."""
    blocks = blocks_of(packed) if noise else []
    named = zip(positions([block.box.place for block in blocks]), blocks, strict=True)
    noisy = {position: block.text for position, block in named if position in noise}
    return extract_stored(packed, extraction, packed_text) if is_outdated else None, noisy
