"""Starting reader processes. This imports little, so that they can start before the rest has loaded."""

import os
import subprocess
import sys
from contextlib import suppress

Process = subprocess.Popen[bytes]

# The crawl's one thread is the bottleneck, and must not wait for a core, even while the readers load.
_PROGRAM = (
    "import os, sys; hasattr(os, 'nice') and os.nice(5); sys.path[:] = sys.argv[1:];"
    " from sitecrawler.tuning import pause_collector; pause_collector();"
    " from sitecrawler.extract.reader import serve; serve()"
)
_MOST_SPARES = 2

_spares: list[Process] = []


def start_spares() -> None:
    """Start readers early. One that starts amid the crawl holds up responses, so a block is noticed later."""
    _spares.extend(_start() for _ in range(min(os.cpu_count() or 1, _MOST_SPARES)))


def end_spares() -> None:
    while _spares:
        end(_spares.pop())


def take() -> Process:
    try:
        return _spares.pop(0)
    except IndexError:
        return _start()


def end(process: Process, grace: float = 0) -> None:
    """Kill a reader. One that is dying anyway gets `grace` seconds, so that its exit status tells why."""
    with suppress(subprocess.TimeoutExpired):
        process.wait(grace)
    process.kill()
    with suppress(OSError, ValueError):
        process.communicate()
    process.wait()


def _start() -> Process:
    # Out of the terminal's process group, where Ctrl-C would reach it. It ends when its input does.
    return subprocess.Popen(
        [sys.executable, "-W", "ignore", "-c", _PROGRAM, *map(os.path.abspath, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={name: value for name, value in os.environ.items() if not name.endswith("_PASSWORD")},
        pipesize=256 * 1024,
        process_group=0,  # not a session of its own: Linux weighs `nice` only within one
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
