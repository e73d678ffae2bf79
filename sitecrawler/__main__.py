"""The `sitecrawler` command: the short form of a crawl, and Scrapy's commands with this project's settings."""

import sys

from sitecrawler.commands._short import dispatch
from sitecrawler.errors import INTERRUPTED, UserError
from sitecrawler.invocation import find_program, invocation
from sitecrawler.terminal import Terminal


def main() -> None:
    invocation.program = find_program()
    try:
        dispatch(sys.argv[1:])
    except UserError as error:
        Terminal().error(error)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


if __name__ == "__main__":
    main()
