"""Connecting to a host through a SOCKS5 proxy, or through an HTTP proxy's tunnel."""

import socket
from urllib.parse import unquote, urlsplit

# RFC 1928, section 6: the replies which say that the proxy works, but could not reach the host.
_HOST_FAILURES = {
    1: "refused or unreachable",
    3: "unreachable",
    4: "unreachable",
    5: "connection refused",
    6: "unreachable",
}


class ProxyFailedError(OSError):
    """The proxy itself could not be reached, or refused us."""


def is_socks(proxy: str) -> bool:
    return proxy.startswith(("socks5://", "socks5h://"))


async def connect_through(proxy: str, host: str, port: int) -> socket.socket:
    """Return a socket that leads to the host, or raise `OSError`.

    The proxy looks up the host's name under both `socks5` and `socks5h`, as it does for Chromium.
    """
    from python_socks import ProxyConnectionError, ProxyError, ProxyType
    from python_socks.async_.asyncio import Proxy

    parts = urlsplit(proxy)
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    if parts.scheme == "https":
        raise ProxyFailedError(0, "an https proxy carries only web requests")
    kind, usual_port = (ProxyType.SOCKS5, 1080) if is_socks(proxy) else (ProxyType.HTTP, 80)
    client = Proxy(kind, parts.hostname or "", parts.port or usual_port, user, password, rdns=True)
    try:
        return await client.connect(host, port)
    except ProxyConnectionError:
        raise ProxyFailedError(0, "refused or unreachable") from None
    except ProxyError as error:
        if error.error_code in _HOST_FAILURES:
            raise OSError(0, f"{_HOST_FAILURES[error.error_code]}, says the proxy") from None
        raise ProxyFailedError(0, str(error)) from None
