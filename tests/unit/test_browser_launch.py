"""The browser's switches, and the relay that it connects through."""

import asyncio
from base64 import b64encode
from urllib.parse import urlsplit

from playwright.async_api import async_playwright

from sitecrawler.browser.documents import NetworkRoute
from sitecrawler.browser.finding import CRAWL_SWITCHES, merged_switches
from sitecrawler.browser.relay import Relays
from tests.support.sockets import socks_proxy
from tests.support.web import Answer


def test_playwright_s_lists_ours_and_the_user_s_are_joined():
    own = ["--disable-features=Mine,RenderDocument", "--blink-settings=imagesEnabled=true", "--lang=de"]

    async def merge():
        async with async_playwright() as playwright:
            return await merged_switches(playwright.chromium, {"args": [*CRAWL_SWITCHES, *own]})

    switches = asyncio.run(merge())

    values = {name: value.split(",") for name, _, value in (switch.partition("=") for switch in switches)}
    assert len(values) == len(switches) and "--lang=de" in switches
    assert {"primaryHoverType=2", "imagesEnabled=true"} <= set(values["--blink-settings"])
    assert {"HttpsUpgrades", "Mine", "RenderDocument"} <= set(values["--disable-features"])
    assert "imagesEnabled=false" not in str(switches) and "crashed-frame" not in str(switches)


def test_a_socks_proxy_s_password_serves_only_those_who_have_the_relay_s(site):
    site.answers["/a?b"] = lambda asked: Answer(asked.body)
    post = "POST http://site.test/a?b HTTP/1.1\r\nHost: site.test\r\nContent-Length: 4\r\n%s\r\necho"
    tunnel = "CONNECT site.test:443 HTTP/1.1\r\n%s\r\nGET /none HTTP/1.0\r\n\r\n"

    async def ask_all(proxy):
        relays, replies = Relays(), []
        option = (await relays.options(NetworkRoute(f"socks5://me:hush@{proxy}")))["proxy"]
        for password in (None, "hush", option["password"]):
            login = b64encode(f"{option['username']}:{password}".encode()).decode()
            for request in (post, tunnel):
                reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(option["server"]).port)
                writer.write((request % (f"Proxy-Authorization: Basic {login}\r\n" if password else "")).encode())
                replies.append(await reader.read())
                writer.close()
        relays.close()
        return replies

    with socks_proxy({"site.test": site}, "me:hush", asked := []) as proxy:
        *refused, posted, tunnelled = asyncio.run(ask_all(proxy))

    assert all(reply.startswith(b"HTTP/1.1 407") for reply in refused) and len(asked) == 2
    assert posted.endswith(b"echo") and tunnelled.endswith(b"No such page")
    assert "Proxy-Authorization" not in site.last("/a?b").headers
