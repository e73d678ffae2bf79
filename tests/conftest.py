import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import settings

from tests.support.cli import Job
from tests.support.databases import Server, program
from tests.support.web import Site

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=300)
settings.load_profile("seeded")


@pytest.fixture
def make_site():
    made = []

    def make(**options):
        made.append(Site(**options))
        return made[-1]

    yield make
    for site in made:
        site.close()


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture
def outside(make_site):
    """The proxy for every host but 127.0.0.1."""
    return make_site()


@pytest.fixture
def make_job(tmp_path_factory, outside):
    made = []

    def make(**options):
        made.append(Job(tmp_path_factory.mktemp("place"), outside, **options))
        return made[-1]

    yield make
    for process in (process for job in made for process in job.processes):
        process.kill()


@pytest.fixture
def job(make_job):
    return make_job()


@pytest.fixture(scope="session")
def database_server():
    """A function from `postgresql` or `mysql` to a running server."""
    running = {}
    yield lambda kind: running.get(kind) or running.setdefault(kind, Server(kind))
    for server in running.values():
        server.remove()


@pytest.fixture
def browser_path():
    return program("chromium-headless-shell")


@pytest.fixture
def untrusted_tls(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "site.pem").write_bytes(private + builder.sign(key, hashes.SHA256()).public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "site.pem")
    return context
