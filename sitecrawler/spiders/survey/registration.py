"""A domain's registration, over RDAP. WHOIS (RFC 3912) serves for registries that have no RDAP, such as that of .cn."""

import asyncio
import logging
import re
import time
from datetime import datetime
from ipaddress import ip_address
from typing import Any

from scrapy.settings import BaseSettings

from sitecrawler.net.proxies import connect_through

_IANA = "whois.iana.org"
_SECONDS = 15
_LONGEST_ANSWER = 256 * 1024
# These two registries answer a plain question with no details, or in Japanese.
_QUESTIONS = {"de": "-T dn,ace {}", "jp": "{}/e"}


async def look_up_registration(hostname: str, settings: BaseSettings, proxy: str | None) -> dict[str, Any]:
    """`proxy` is for WHOIS. The RDAP library finds the system's proxy by itself."""
    from tldextract import TLDExtract
    from whoisit.errors import ResourceDoesNotExist, UnsupportedError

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
        found = await _ask_whois(domain, settings.get("WHOIS_SERVER"), proxy)
        if "error" in found and not isinstance(error, UnsupportedError):
            found["error"] += f"; RDAP failed: {(str(error) or type(error).__name__).splitlines()[0][:160]}"
        return found


def _ask_rdap(domain: str, server: str | None) -> dict[str, Any]:
    """`server` is the base URL of an RDAP service to ask, in place of the one that IANA lists."""
    import whoisit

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


async def _ask_whois(domain: str, server: str | None, proxy: str | None) -> dict[str, Any]:
    """`server` is a `host` or `host:port` to ask, in place of the one that IANA names."""
    from whois.exceptions import PywhoisError, WhoisDomainNotFoundError  # type: ignore[import-untyped]
    from whois.parser import WhoisEntry  # type: ignore[import-untyped]

    top_level = domain.rpartition(".")[2]
    try:
        async with asyncio.timeout(_SECONDS):
            server = server or await _server_for(top_level, proxy)
            if server is None:
                return {"domain": domain, "error": f"the registry of .{top_level} has neither RDAP nor WHOIS"}
            record = WhoisEntry.load(
                domain, await _query(server, _QUESTIONS.get(top_level, "{}").format(domain), proxy)
            )
    except WhoisDomainNotFoundError:
        return {"domain": domain, "error": "the registry has no record of it"}
    except (OSError, PywhoisError, ValueError, OverflowError) as error:
        reason = "timed out" if isinstance(error, TimeoutError) else getattr(error, "strerror", None)
        return {"domain": domain, "error": f"WHOIS failed: {reason or 'its answer could not be read'}"}
    facts = {
        "registrar": next(iter(_listed(record.get("registrar"))), None),
        "registered": _day(record.get("creation_date")),
        "expires": _day(record.get("expiration_date")),
        "name_servers": [str(name).split()[0].lower() for name in _listed(record.get("name_servers"))],
    }
    return {"domain": domain} | (facts if any(facts.values()) else {"error": "WHOIS gave no details"})


async def _server_for(top_level: str, proxy: str | None) -> str | None:
    named = re.search(r"^whois:[ \t]*([\w.-]+)", await _query(_IANA, top_level, proxy), re.M)
    return named and named[1]


async def _query(server: str, question: str, proxy: str | None) -> str:
    host, _, given_port = server.partition(":")
    port = int(given_port or 43)
    if proxy:
        reader, writer = await asyncio.open_connection(sock=await connect_through(proxy, host, port))
    else:
        reader, writer = await asyncio.open_connection(host, port)
    try:
        writer.write(f"{question}\r\n".encode())
        answer = await reader.readexactly(_LONGEST_ANSWER)
    except asyncio.IncompleteReadError as ended:
        answer = ended.partial
    finally:
        writer.close()
    return answer.decode(errors="replace")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _day(value: Any) -> str | None:
    return next((each.date().isoformat() for each in _listed(value) if isinstance(each, datetime)), None)
