"""The download handler against real servers: certificates, proxies and bodies that are saved to files."""

import asyncio
import gzip
import random
import ssl
import time
import tracemalloc
import zlib
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import brotli
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID
from scrapy import Request
from scrapy.downloadermiddlewares.httpproxy import HttpProxyMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import Settings
from scrapy.signalmanager import SignalManager
from scrapy.utils._compression import zstd

from sitecrawler.metakeys import WANTS_BODY
from sitecrawler.middlewares.compression import BoundedCompressionMiddleware
from sitecrawler.net.connector import make_ssl_context
from sitecrawler.net.failures import fetch_error_of
from sitecrawler.net.handler import PageDownloadHandler
from tests.support.sockets import socks_proxy
from tests.support.web import Answer

MEGABYTE = 1 << 20
DATA = random.Random(1).randbytes(300_000) + bytes(MEGABYTE)


def crawler_with(**settings):
    settings = Settings({"DOWNLOAD_VERIFY_CERTIFICATES": True, **settings})
    return SimpleNamespace(settings=settings, signals=SignalManager(), spider=None, stats=None)


def download(*urls, meta=None, **settings):
    """Download the URLs at once. Returns each one's response, or else the text of its error."""

    async def one(handler, url):
        request = Request(url, meta={"proxy": None, "download_timeout": 20, **(meta or {})})
        HttpProxyMiddleware("utf-8").process_request(request)
        try:
            return await handler.download_request(request)
        except Exception as error:
            return fetch_error_of(error).text

    async def run():
        handler = PageDownloadHandler(crawler_with(**settings))
        try:
            return await asyncio.gather(*(one(handler, url) for url in urls))
        finally:
            await handler.close()

    results = asyncio.run(run())
    return results if len(urls) > 1 else results[0]


class Issued:
    """A certificate and its key. A name with a dot is a server's, and any other an authority's."""

    def __init__(self, name, by=None, issuer_at=None, issuer_name=None):
        self.key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
        self.name, by = x509.Name.from_rfc4514_string(f"CN={name}"), by or self
        issuer = x509.Name.from_rfc4514_string(f"CN={issuer_name}") if issuer_name else by.name
        extensions = [
            x509.SubjectAlternativeName([x509.DNSName(name)]) if "." in name else x509.BasicConstraints(True, None)
        ]
        if issuer_at:
            place = x509.UniformResourceIdentifier(issuer_at)
            extensions += [
                x509.AuthorityInformationAccess(
                    [x509.AccessDescription(AuthorityInformationAccessOID.CA_ISSUERS, place)]
                )
            ]
        builder = x509.CertificateBuilder(
            issuer, self.name, self.key.public_key(), 1, now - timedelta(1), now + timedelta(1)
        )
        for extension in extensions:
            builder = builder.add_extension(extension, False)
        self.certificate = builder.sign(by.key, hashes.SHA256())
        self.pem, self.der = map(self.certificate.public_bytes, (Encoding.PEM, Encoding.DER))


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = Issued("Root")
    (tmp_path / "roots.pem").write_bytes(root.pem)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    return root


@pytest.fixture
def serve(make_site, tmp_path):
    """Start a site that presents one certificate, without its chain."""

    def serve(leaf):
        key = leaf.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        (tmp_path / "site.pem").write_bytes(leaf.pem + key)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / "site.pem")
        site = make_site(tls=context)
        site.page("/")
        return site

    return serve


def test_missing_intermediates_are_fetched_once_and_through_the_proxy(root, serve, site):
    upper = Issued("Upper", root)
    lower = Issued("Lower", upper, "http://ca.test/upper.p7c")
    site.redirect("/lower", "/lower.der")
    site.answers["/lower.der"] = Answer(lower.der)
    site.answers["/upper.p7c"] = Answer(pkcs7.serialize_certificates([upper.certificate], Encoding.DER))
    routes = {"site.test": serve(Issued("site.test", lower, "http://ca.test/lower")), "ca.test": site}

    with socks_proxy(routes, "me:p/w") as proxy:
        responses = download(*["https://site.test/"] * 3, meta={"proxy": f"socks5h://me:p%2Fw@{proxy}"})

    assert [response.status for response in responses] == [200] * 3
    assert site.requested == ["/lower", "/lower.der", "/upper.p7c"]
    assert not any(asked.headers["Proxy-Authorization"] for asked in site.log)


def test_a_fetched_certificate_never_becomes_a_root(root, serve, site):
    # OpenSSL takes this one to be self-signed, although its two names differ.
    forged = Issued("Forged", issuer_name="FORGED")
    site.answers["/ca"] = Answer(forged.pem)
    server = serve(Issued("site.localhost", forged, site.url("/ca")))

    assert download(server.url().replace("127.0.0.1", "site.localhost")).startswith("bad certificate")
    assert (site.requested, server.log) == (["/ca"], [])


def test_a_public_server_s_certificate_cannot_send_us_to_a_private_address(root, serve, site):
    middle = Issued("Middle", root)
    site.answers["/ca"] = Answer(middle.der)

    with socks_proxy({"site.test": serve(Issued("site.test", middle, site.url("/ca"))), "127.0.0.1": site}) as proxy:
        assert download("https://site.test/", meta={"proxy": f"socks5://{proxy}"}).startswith("bad certificate")
    assert site.log == []


def test_a_server_hello_from_before_secure_renegotiation_is_accepted():
    """OpenSSL's own servers always announce RFC 5746, so the hello is written by hand: TLS 1.2, with no extensions."""
    hello = b"\x03\x03" + bytes(range(32)) + b"\x00\xc0\x2f\x00"
    received = ssl.MemoryBIO()
    client = make_ssl_context(Settings()).wrap_bio(received, ssl.MemoryBIO(), server_hostname="a.test")
    received.write(b"\x16\x03\x03\x00\x2a\x02\x00\x00\x26" + hello)

    with pytest.raises(ssl.SSLWantReadError):  # it goes on to wait for the certificate
        client.do_handshake()


def test_a_socks_proxy_s_refusal_is_told_from_the_host_s(site):
    with socks_proxy({}, "me:right") as proxy:
        assert download(site.url(), meta={"proxy": f"socks5://me:wrong@{proxy}"}).startswith("proxy failed")
        assert download(site.url(), meta={"proxy": f"socks5://me:right@{proxy}"}).startswith("cannot connect")
        assert download(site.url(), meta={"proxy": f"socks4://{proxy}"}).startswith("proxy failed")
    assert site.log == []


def test_an_http_proxy_gets_its_password_byte_for_byte(site):
    download("http://site.test/", meta={"proxy": f"http://me:a%2F%25%3A%E5%AF%86@{site.address}"})

    assert site.log[0].headers["Proxy-Authorization"] == "Basic " + b64encode("me:a/%:密".encode()).decode()


def save(site, path, answer, target="/file", timeout=20, **settings):
    site.answers[target] = answer
    meta = {WANTS_BODY: lambda status, headers: path, "download_timeout": timeout}
    return download(site.url(target), meta=meta, DOWNLOAD_MAXSIZE=100, **settings)


PACKERS = {
    "identity": bytes,
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "Deflate": lambda data: zlib.compress(data, wbits=-15),
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstd.compress,
    "zstd, gzip": lambda data: gzip.compress(zstd.compress(data)),
}


@pytest.mark.parametrize("encoding", PACKERS)
def test_a_body_is_saved_decoded_and_whole_or_not_at_all(site, tmp_path, encoding):
    packed, headers = PACKERS[encoding](DATA), {"Content-Encoding": encoding}

    response = save(site, tmp_path / "file", Answer(packed, headers=headers))
    assert (response.body, response.flags, (tmp_path / "file").read_bytes()) == (b"", ["saved_to_file"], DATA)

    length = {"Content-Length": len(packed)} if encoding == "identity" else {}
    cut_short = Answer(lambda: [packed[:-9]], headers=headers | length)
    assert save(site, tmp_path / "file", cut_short).startswith("broken reply")

    too_large = Answer(lambda: [packed], headers=headers)
    assert save(site, tmp_path / "file", too_large, FILES_MAXSIZE=MEGABYTE) == "larger than FILES_MAXSIZE"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_archive_keeps_its_own_compression(site, tmp_path, pack):
    archive = gzip.compress(DATA)
    save(site, tmp_path / "file", Answer(pack(archive), headers={"Content-Encoding": "gzip"}), "/a.tar.gz")

    assert (tmp_path / "file").read_bytes() == archive


def test_a_file_may_take_longer_than_the_timeout_but_not_fall_silent(site, tmp_path):
    def dripping(pauses):
        return Answer(lambda: (time.sleep(pause) or b"x" for pause in pauses))

    assert save(site, tmp_path / "file", dripping([0.1] * 14), timeout=1).status == 200
    assert save(site, tmp_path / "file", dripping([0, 5]), timeout=0.3) == "timed out"


def peak_megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / MEGABYTE
    finally:
        tracemalloc.stop()


def test_endless_bodies_are_not_held_in_memory(site):
    site.answers["/"] = Answer(lambda: [bytes(MEGABYTE)] * 40)
    errors = []

    assert peak_megabytes(lambda: errors.extend(download(*[site.url()] * 4, DOWNLOAD_MAXSIZE=32 * MEGABYTE))) < 40
    assert errors == ["larger than DOWNLOAD_MAXSIZE"] * 4


def test_bodies_that_unpack_past_the_limit_take_turns_and_are_freed():
    middleware = BoundedCompressionMiddleware(crawler=crawler_with(DOWNLOAD_MAXSIZE=32 * MEGABYTE))
    bomb, large = gzip.compress(bytes(33 * MEGABYTE), 1), gzip.compress(bytes(5 * MEGABYTE), 1)
    results = []

    async def unpack():
        responses = [
            Response("http://a.test/", headers={"Content-Encoding": "gzip"}, body=body) for body in [bomb] * 4 + [large]
        ]
        work = [middleware.process_response(Request(response.url), response) for response in responses]
        results.extend(await asyncio.gather(*work, return_exceptions=True))

    assert peak_megabytes(lambda: asyncio.run(unpack())) < 64
    assert [type(result) for result in results[:4]] == [IgnoreRequest] * 4 and results[4].body == bytes(5 * MEGABYTE)
