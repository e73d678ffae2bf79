"""How a job names the files outside its folder."""

import os
import re
from pathlib import Path


def relative_to(folder: Path, path: str | Path) -> str:
    """How the job names a file outside it, so that the two can be moved together and used from anywhere."""
    try:
        return Path(os.path.relpath(os.path.realpath(path), os.path.realpath(folder))).as_posix()
    except ValueError:  # another drive
        return os.path.realpath(path)


def found_from(folder: Path, name: str) -> str:
    """The path that `relative_to` gave this name."""
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def is_plain_path(uri: str) -> bool:
    """One letter before a colon is a Windows drive, not a scheme."""
    return not re.match(r"[a-z][a-z0-9]+:", uri)
