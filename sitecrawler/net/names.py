"""Looking up host names through the system's resolver, which knows of VPNs, the hosts file and local names."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor

# A dead domain can hold a thread for many seconds, so look-ups do not share the event loop's few threads.
_THREADS = ThreadPoolExecutor(32, "resolver")


async def addresses_of(name: str) -> list[str]:
    """Return the IP addresses of a host, best first. Raise `OSError` if it has none."""
    if name.rstrip(".").endswith(".localhost"):  # RFC 6761, 6.3, which not every system follows
        name = "localhost"
    try:
        found = await asyncio.get_running_loop().run_in_executor(
            _THREADS, socket.getaddrinfo, name, None, socket.AF_UNSPEC, socket.SOCK_STREAM
        )
    except UnicodeError:
        raise socket.gaierror(socket.EAI_NONAME, "not a host name") from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))
