"""A domain's registration, over RDAP or else WHOIS."""

import asyncio
import logging
import time
from ipaddress import ip_address
from typing import Any

import whoisit
from scrapy.settings import BaseSettings
from tldextract import TLDExtract
from whoisit.errors import ResourceDoesNotExist, UnsupportedError

from sitecrawler.spiders.survey.whois import ask_whois


async def look_up_registration(hostname: str, settings: BaseSettings, proxy: str | None) -> dict[str, Any]:
    """`proxy` is for WHOIS. The RDAP library finds the system's proxy by itself."""
    try:
        ip_address(hostname)
    except ValueError:
        domain = TLDExtract(suffix_list_urls=(), cache_dir=None)(hostname).top_domain_under_public_suffix
    else:
        return {"skipped": "the host is an IP address"}
    if not domain:
        return {"skipped": "the host is not under a public suffix"}
    try:
        return await asyncio.to_thread(_ask_rdap, domain, settings.get("RDAP_SERVER"))
    except ResourceDoesNotExist:
        return {"domain": domain, "error": "the registry has no record of it"}
    except Exception as error:  # the library passes on whatever a registry's odd answer causes
        found = await ask_whois(domain, settings.get("WHOIS_SERVER"), proxy)
        if "error" in found and not isinstance(error, UnsupportedError):
            found["error"] += f"; RDAP failed: {(str(error) or type(error).__name__).splitlines()[0][:160]}"
        return found


def _ask_rdap(domain: str, server: str | None) -> dict[str, Any]:
    """`server` is the base URL of an RDAP service to ask, in place of the one that IANA lists."""
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # it warns of each retry; the last failure is reported
    if server:
        lists = _bootstrap_lists(domain.rpartition(".")[2], server.rstrip("/") + "/")
        whoisit.load_bootstrap_data(lists, allow_insecure=True, from_json=False)
    else:
        whoisit.bootstrap(overrides=True)
    record = whoisit.domain(domain, follow_related=False)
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
