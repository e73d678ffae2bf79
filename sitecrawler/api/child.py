"""The process that runs a command for `api.parent`.

Its standard input brings one line of JSON with the command, then one byte for each Ctrl-C. When the input ends, the
caller has died, and the command stops in order.
"""

import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

from sitecrawler.commands.short.dispatch import project_settings, run_scrapy
from sitecrawler.errors import INTERRUPTED
from sitecrawler.invocation import Form, invocation
from sitecrawler.net.login.password import VARIABLE


def serve() -> None:
    # On Windows, a thread that waits on standard input itself blocks the loading of libraries and new processes.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with open(pipe, "rb", buffering=0, closefd=False) as lines:
        order = json.loads(lines.readline())
    invocation.typed_form = Form.PYTHON
    if order["password"]:
        os.environ[VARIABLE] = order["password"]
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # it may be inherited as ignored
        Thread(target=_listen, args=(pipe,), daemon=True).start()
        settings = project_settings()
        settings.setdict(order["settings"], "cmdline")
        run_scrapy(order["words"], settings)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        Path(order["report"]).write_text(json.dumps(list(map(str, invocation.errors))))


def _listen(pipe: int) -> None:
    with suppress(OSError):
        while os.read(pipe, 1):
            signal.raise_signal(signal.SIGINT)
    signal.raise_signal(signal.SIGTERM)
