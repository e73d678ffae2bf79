import pytest

from sitecrawler.extract.page import Source, pack
from sitecrawler.extract.references import header_refresh_of, may_have_meta_refresh, meta_refresh_of

PAGE = "http://site.test/page"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    ("html", "target"),
    [
        ('<meta http-equiv="refresh" content="0; url=new">', "http://site.test/new"),
        ("<base href=/b/><META CONTENT='99.5;URL=new' HTTP-EQUIV=Refresh>", "http://site.test/b/new"),
        ('<meta http-equiv="refresh" content="100; url=/logout">', None),
        ('<meta http-equiv="refresh" content="5">', None),
        ('<noscript><meta http-equiv="refresh" content="0; url=/no-scripts"></noscript>', None),
        ('<!-- <meta http-equiv="refresh" content="0; url=new"> -->', None),
    ],
)
def test_a_meta_refresh_is_a_redirect_if_it_soon_leads_elsewhere(html, target, encoding):
    body = pack(html.encode(encoding))
    assert may_have_meta_refresh(body)
    assert meta_refresh_of(Source(PAGE, body, encoding, "text/html")) == target


def test_a_page_that_only_speaks_of_refreshing_is_not_parsed():
    assert not may_have_meta_refresh(pack(b'<meta charset=utf-8><i class="refresh"></i><p>Do refresh it'))


def test_a_refresh_header_is_a_redirect_too():
    assert header_refresh_of("Server: x\nRefresh: 0; url=/新".encode().decode("latin-1"), PAGE).endswith("/%E6%96%B0")
    assert header_refresh_of("X-Refresh: 0; url=/new", PAGE) is None
