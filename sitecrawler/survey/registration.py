"""A domain's registration, over RDAP."""

import time
from ipaddress import ip_address
from typing import Any

import whoisit
from tldextract import TLDExtract


def look_up_registration(hostname: str, server: str | None) -> dict[str, Any]:
    """`server` is the base URL of an RDAP service to ask, in place of the one that IANA lists."""
    try:
        ip_address(hostname)
    except ValueError:
        domain = TLDExtract(suffix_list_urls=(), cache_dir=None)(hostname).top_domain_under_public_suffix
    else:
        return {"skipped": "the host is an IP address"}
    if not domain:
        return {"skipped": "the host is not under a public suffix"}
    try:
        if server:
            lists = _bootstrap_lists(domain.rpartition(".")[2], server.rstrip("/") + "/")
            whoisit.load_bootstrap_data(lists, allow_insecure=True, from_json=False)
        else:
            whoisit.bootstrap(overrides=True)
        record = whoisit.domain(domain, follow_related=False)
    except Exception as error:  # the library passes on whatever a registry's odd answer causes
        return {"domain": domain, "error": str(error).splitlines()[0][:160] if str(error) else type(error).__name__}
    dates = {
        name: record.get(f"{key}_date") for name, key in (("registered", "registration"), ("expires", "expiration"))
    }
    return {
        "domain": domain,
        "registrar": next((entity.get("name") for entity in record["entities"].get("registrar", ())), None),
        **{name: date and date.date().isoformat() for name, date in dates.items()},
        "name_servers": record.get("nameservers", []),
    }


def _bootstrap_lists(top_level_domain: str, server: str) -> dict[str, Any]:
    """IANA's five lists (RFC 9224), with one entry each. whoisit insists on all of them."""
    entries = {"dns": top_level_domain, "asn": "0-0", "ipv4": "192.0.2.0/24", "ipv6": "2001:db8::/32"}
    lists: dict[str, Any] = {name: {"services": [[[entry], [server]]]} for name, entry in entries.items()}
    return lists | {"object": {"services": [[[], ["NONE"], [server]]]}, "timestamp": int(time.time())}
