"""Which fragments may be routes, and which hosts count as a site's own."""

import pytest

from sitecrawler.content.changes import compare
from sitecrawler.content.memory import SiteMemory
from sitecrawler.content.template import Noise
from sitecrawler.crawling.errands import is_kin
from sitecrawler.extract.routes import routes_in
from tests.support.simulation import stored
from tests.support.web import markup, words


@pytest.mark.parametrize(
    ("link", "in_document", "in_app"),
    [
        ("href='#guide/setup'", True, True),
        ("href='#view=lock'", True, True),
        ("href='#about'", False, True),
        ("href='#about' data-toggle=modal", False, False),
        ("href='/other#guide/setup'", False, False),
        *(
            (f"href='#{name}'", False, False)
            for name in ("", "top", "0", "a/b", "%E4%B8%AD", "old", "use", ":~:text=a")
        ),
    ],
)
def test_a_fragment_that_no_element_has_may_be_a_route(link, in_document, in_app):
    page = stored(markup(f"<a {link}>go</a><p id='a/b'><p id=中><a name=old></a><p id=user-content-use>"))
    assert [bool(routes_in(page, is_app)) for is_app in (False, True)] == [in_document, in_app]


@pytest.mark.parametrize(
    ("host", "page", "expected"),
    [
        ("static.shop.test", "www.shop.test", True),
        ("static.shop.test", "shop.test", True),
        ("img.a.com.cn", "www.a.com.cn", True),
        ("b.com.cn", "a.com.cn", False),
        ("fonts.test", "shop.test", False),
        ("127.0.0.1:2", "127.0.0.1:1", False),
    ],
)
def test_a_host_beside_the_page_s_is_the_site_s_own(host, page, expected):
    assert is_kin(f"http://{host}/a.css", f"http://{page}/") is expected


def test_a_trail_that_is_noise_on_a_page_is_noise_on_its_views():
    def fetch(visited, text=1):
        return stored(markup(f"<header>Trace: <a href=/{visited}>{visited}</a></header><p>{words(text)}</p>"))

    noise = Noise(SiteMemory())
    noise.learn("http://wiki.test/doku?id=a", compare(fetch("weir"), fetch("kiln"), ()))
    known = noise.of("http://wiki.test/doku?id=b&rev=1")

    assert not compare(fetch("barn"), fetch("well"), ()).spots.difference(known)
    assert compare(fetch("barn"), fetch("well", 2), ()).spots.difference(known)
