"""Which request gets which proxy, log-in and cookies."""

import os
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
from scrapy import Request
from scrapy.downloadermiddlewares.httpproxy import HttpProxyMiddleware
from scrapy.http import HtmlResponse, Response
from scrapy.settings import Settings

from sitecrawler.browser.documents import NetworkRoute, document_of
from sitecrawler.config.seeds import parse_seed
from sitecrawler.errors import ArgumentError
from sitecrawler.metakeys import ANONYMOUS
from sitecrawler.middlewares.access import AccessMiddleware
from sitecrawler.net.access import Access


@pytest.fixture(autouse=True)
def no_system_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def access_for(seed="https://a.test/", arguments=None, **settings):
    return Access(arguments or {}, [parse_seed(seed)], Settings(settings))


def exchange(**settings):
    """Return a function that takes a request through the middleware, and returns the headers that were sent."""
    middleware = AccessMiddleware(access_for(**settings), SimpleNamespace(settings=Settings(settings)))

    def send(url, set_cookie=None, **meta):
        request = Request(url, headers=settings.get("DEFAULT_REQUEST_HEADERS"), meta=meta)
        middleware.process_request(request)
        HttpProxyMiddleware().process_request(request)
        sent = dict(request.headers.to_tuple_list())
        middleware.process_response(request, Response(url, headers={"Set-Cookie": set_cookie} if set_cookie else {}))
        assert set(request.headers) <= {b"Accept"} and request.meta == meta
        return sent

    return send


def test_a_log_in_goes_to_its_own_host_and_never_down_to_http():
    access = access_for("https://me:pw@a.test/")
    sent = ["https://a.test/x", "https://www.a.test/"]
    withheld = ["http://a.test/", "https://a.test:8443/", "https://b.a.test/", "https://a.test.b.test/"]
    assert [url for url in sent + withheld if access.headers_for(url)] == sent
    assert access.is_downgrade("http://b.a.test/")


def test_secret_default_headers_go_to_the_seed_s_site_alone_and_join_its_cookies():
    headers = {"Accept": "*/*", "Cookie": "a=1; b=1", "Authorization": "Bearer t", "X-Api-Key": "k"}
    send = exchange(DEFAULT_REQUEST_HEADERS=headers)

    assert send("https://a.test/", set_cookie="b=2") == headers
    assert send("https://a.test/", set_cookie="b=3", **{ANONYMOUS: True}) == {"Accept": "*/*"}
    assert send("https://a.test/") == headers | {"Cookie": "a=1; b=2"}
    assert send("https://b.test/") == send("http://a.test/") == {"Accept": "*/*"}
    assert access_for(DEFAULT_REQUEST_HEADERS=headers).logged_in and not access_for().logged_in


def test_scrapy_s_cookie_keys_and_setting_are_obeyed():
    send = exchange()
    send("https://a.test/", set_cookie="jar=default")
    send("https://a.test/", set_cookie="jar=second", cookiejar=2)
    send("https://a.test/", set_cookie="jar=none", dont_merge_cookies=True)

    assert send("https://a.test/") == {"Cookie": "jar=default"}
    assert send("https://a.test/", cookiejar=2) == {"Cookie": "jar=second"}
    assert send("https://a.test/", dont_merge_cookies=True) == {}

    send = exchange(COOKIES_ENABLED=False)
    assert send("https://a.test/", set_cookie="a=1") == send("https://a.test/") == {}


def test_the_system_s_proxies(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks://p.test:1080/")
    monkeypatch.setenv("http_proxy", "q.test:8080")
    monkeypatch.setenv("no_proxy", "near.test")

    proxies = [access_for().proxy_for(url) for url in ("https://a.test/", "http://a.test/", "http://near.test/")]

    assert proxies == ["socks5://p.test:1080", "http://q.test:8080", None]
    assert access_for(HTTPPROXY_ENABLED=False).proxy_for("http://a.test/") is None


def test_a_request_s_own_proxy_is_used_and_left_whole():
    assert exchange()("https://a.test/", proxy="http://me:pw@p.test:1") == {"Proxy-Authorization": "Basic bWU6cHc="}


@pytest.mark.parametrize(
    ("url", "address", "meta", "route"),
    [
        ("https://a.test/", "10.0.0.1", {}, NetworkRoute("http://p.test:1", "", is_public=True)),
        ("https://near.test/", "10.0.0.1", {}, NetworkRoute("http://p.test:1", "near.test")),
        ("http://a.test/", "93.184.216.34", {}, NetworkRoute("http://p.test:1", "a.test", is_public=True)),
        ("https://a.test/", "93.184.216.34", {"proxy": None}, NetworkRoute(is_public=True)),
        (
            "https://a.test/",
            "10.0.0.1",
            {"proxy": "me:pw@q.test:2"},
            NetworkRoute("http://me:pw@q.test:2", is_public=True),
        ),
    ],
)
def test_the_route_of_a_page_s_own_requests(monkeypatch, url, address, meta, route):
    monkeypatch.setenv("https_proxy", "p.test:1")
    monkeypatch.setenv("no_proxy", "near.test")
    response = HtmlResponse(url, ip_address=ip_address(address))

    assert document_of(response, None, access_for(), meta=meta).route == route


def test_a_proxy_that_cannot_be_used_is_refused(monkeypatch):
    with pytest.raises(ArgumentError, match="HTTPPROXY_ENABLED"):
        access_for(arguments={"proxy": "p.test:1"}, HTTPPROXY_ENABLED=False)
    monkeypatch.setenv("all_proxy", "socks4://p.test:1080")
    with pytest.raises(ArgumentError, match="all_proxy: a socks4 proxy"):
        access_for()


@pytest.mark.parametrize("log_in", [{"DEFAULT_REQUEST_HEADERS": {"X-Api-Key": "k"}}, {"HTTPAUTH_USER": "ann"}])
def test_a_job_that_logged_in_by_a_header_does_not_go_on_without_it_unasked(log_in):
    def access(arguments=(), **settings):
        return Access(dict(arguments), [], Settings(settings))

    needs = access(**log_in).kinds()

    assert access().lacks(needs) == ["header"]
    assert access(**log_in).lacks(needs) == access({"cookies": ""}).lacks(needs) == []
    assert access(DEFAULT_REQUEST_HEADERS={"Accept-Language": "zh"}).kinds() == []
