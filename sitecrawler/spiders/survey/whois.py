"""A domain's registration over WHOIS (RFC 3912), for registries that have no RDAP, such as that of .cn."""

import asyncio
import re
from datetime import datetime
from typing import Any

from whois.exceptions import PywhoisError, WhoisDomainNotFoundError  # type: ignore[import-untyped]
from whois.parser import WhoisEntry  # type: ignore[import-untyped]

from sitecrawler.net.proxies import connect_through

_IANA = "whois.iana.org"
_SECONDS = 15
_LONGEST_ANSWER = 256 * 1024
# These two registries answer a plain question with no details, or in Japanese.
_QUESTIONS = {"de": "-T dn,ace {}", "jp": "{}/e"}


async def ask_whois(domain: str, server: str | None, proxy: str | None) -> dict[str, Any]:
    """`server` is a `host` or `host:port` to ask, in place of the one that IANA names."""
    top_level = domain.rpartition(".")[2]
    try:
        async with asyncio.timeout(_SECONDS):
            server = server or await _server_for(top_level, proxy)
            if server is None:
                return {"domain": domain, "error": f"the registry of .{top_level} has neither RDAP nor WHOIS"}
            record = WhoisEntry.load(domain, await _ask(server, _QUESTIONS.get(top_level, "{}").format(domain), proxy))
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
    named = re.search(r"^whois:[ \t]*([\w.-]+)", await _ask(_IANA, top_level, proxy), re.M)
    return named and named[1]


async def _ask(server: str, question: str, proxy: str | None) -> str:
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
