"""Keeping public sites from steering the crawler into a private network."""

from collections.abc import Iterable
from ipaddress import IPv6Address, ip_address, ip_network

_NAT64 = ip_network("64:ff9b::/96")
_PRIVATE_NAMES = (".localhost", ".local", ".internal", ".home.arpa")


def is_private(host: str) -> bool:
    """Whether a name or an IP address, by its spelling alone, is not on the public internet."""
    try:
        address = ip_address(host)
    except ValueError:
        name = host.rstrip(".")
        return "." not in name or name.endswith(_PRIVATE_NAMES)
    if isinstance(address, IPv6Address):
        wrapped = ip_address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or wrapped or address
    return not address.is_global or address.is_multicast


def may_follow(source: Iterable[str], target: Iterable[str]) -> bool:
    """Whether a link may be followed, given the addresses (or else the names) of the hosts at its ends."""
    return all(map(is_private, source)) or not any(map(is_private, target))
