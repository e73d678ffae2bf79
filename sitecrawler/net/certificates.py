"""Completing the certificate chain of a server that leaves out its intermediates, as browsers do.

A certificate names the URL of its issuer's (RFC 5280, 4.2.2.1). What is fetched from there is trusted for nothing:
it is kept only if it links the server's certificate to a root that was trusted before.
"""

import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID
from OpenSSL import crypto

from sitecrawler.urls.parts import resolve

MOST_FETCHES = 4  # for one server

_FORMATS: tuple[Callable[[bytes], list[x509.Certificate]], ...] = (
    lambda data: [x509.load_der_x509_certificate(data)],
    x509.load_pem_x509_certificates,
    pkcs7.load_der_pkcs7_certificates,
)


async def complete_chain(leaf: bytes, context: ssl.SSLContext, fetch: Callable[[str], Awaitable[bytes]]) -> bool:
    """Give `context` the intermediates that the DER certificate `leaf` needs. Return whether it now verifies.

    `fetch` returns the body at a URL, which is empty if that failed.
    """
    chain = _certificates(leaf)
    urls = [url for certificate in chain for url in _issuer_urls(certificate)]
    for position, url in enumerate(urls):
        if position == MOST_FETCHES:
            break
        fetched = _certificates(await fetch(url))
        chain += fetched
        if fetched and (intermediates := _verified_intermediates(chain, context)):
            context.load_verify_locations(cadata=b"".join(intermediates))
            return True
        urls += [url for certificate in fetched for url in _issuer_urls(certificate) if url not in urls]
    return False


def _certificates(data: bytes) -> list[x509.Certificate]:
    for load in _FORMATS:
        with suppress(Exception):  # cryptography has many unrelated classes for a malformed certificate
            return load(data)
    return []


def _issuer_urls(certificate: x509.Certificate) -> list[str]:
    try:
        places = certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value
    except (x509.ExtensionNotFound, x509.DuplicateExtension, x509.UnsupportedGeneralNameType, ValueError):
        return []
    named = [place for place in places if place.access_method == AuthorityInformationAccessOID.CA_ISSUERS]
    urls = [resolve(str(place.access_location.value)) for place in named]
    return [url for url in urls if url and url.startswith("http:")]


def _verified_intermediates(chain: list[x509.Certificate], context: ssl.SSLContext) -> list[bytes]:
    """Return the certificates between the first of `chain` and a root of `context`, if there is such a path."""
    roots = crypto.X509Store()
    for root in context.get_ca_certs(binary_form=True):
        roots.add_cert(crypto.load_certificate(crypto.FILETYPE_ASN1, root))
    # `get_ca_certs` leaves out the roots in the system's folder that no handshake has needed yet.
    if folder := ssl.get_default_verify_paths().capath:
        roots.load_locations(None, folder)
    leaf, *untrusted = map(crypto.X509.from_cryptography, chain)
    try:
        path = crypto.X509StoreContext(roots, leaf, untrusted).get_verified_chain()
    except crypto.X509StoreContextError:
        return []
    return [certificate.to_cryptography().public_bytes(Encoding.DER) for certificate in path[1:-1]]
