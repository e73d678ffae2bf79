import pytest

from sitecrawler.extract.dom import Dom
from sitecrawler.extract.links import find_links, header_links
from sitecrawler.extract.sitemaps import is_sitemap, read_sitemap
from sitecrawler.urls.hints import Hint

URL = "http://site.test/dir/page"
GOAL = "http://site.test/dir/goal"


@pytest.mark.parametrize(
    ("html", "hints"),
    [
        ('<link rel="next" href="goal">', Hint.NONE),
        ('<link rel="alternate" hreflang="de" href="goal">', Hint.NONE),
        ('<link rel="alternate" type="application/atom+xml" href="goal"><a href="goal">Feed</a>', Hint.FEED),
        ('<meta http-equiv="refresh" content="0; url=goal">', Hint.REFRESH),
        ("<p onclick=\"window.location.href = 'goal';\">", Hint.NONE),
        ("<p onclick=\"window.open('goal', '_blank'); return false\">", Hint.NONE),
        ('<a href="javascript:void(location.assign(%27goal%27))">', Hint.NONE),
        ('<select onchange="location=this.options[this.selectedIndex].value"><option value="goal">', Hint.NONE),
        ('<select><option value="">Go to<option value="/dir/goal"></select>', Hint.NONE),
        ('<iframe srcdoc="<a href=&quot;goal&quot;>In</a>"></iframe>', Hint.NONE),
        ('<svg><a xlink:href="goal"><text>Map</text></a></svg>', Hint.NONE),
        ('<a href="goal" rel="ugc nofollow">', Hint.NOFOLLOW),
        ('<a href="goal" data-method="DELETE">', Hint.ACTION),
        ('<a href="goal" hx-post="goal">', Hint.ACTION),
        ('<a href="goal" onclick="return confirm(\'Sure?\')">', Hint.ACTION),
        ('<a href="goal" data-method="get">', Hint.NONE),
        ('<a href="goal" data-method="delete"></a><a href="./goal#top">', Hint.NONE),
    ],
)
def test_ways_to_a_page_and_their_hints(html, hints):
    assert find_links(Dom(html), URL, "utf-8") == {GOAL: hints}


@pytest.mark.parametrize(
    "html",
    [
        '<link rel="stylesheet" href="goal"><link rel="alternate" type="application/json+oembed" href="goal">',
        "<p onclick=\"location.href = 'goal?id=' + this.id\">",
        "<p onclick=\"if (confirm('Sure?')) location.href = 'goal'\">",
        '<select><option value="1/2"><option value="Europe/Paris"><option value="2.5"></select>',
        '<select onchange="location = \'?size=\' + this.value"><option value="large"></select>',
        '<a href="javascript:void(0)"></a><a name="top">',
    ],
)
def test_what_leads_to_no_page_is_no_link(html):
    assert find_links(Dom(html), URL, "utf-8") == {}


def test_headers_lead_to_pages():
    link = '</a.css>; rel=preload; as=style, <goal>; title="a, <b>"; rel="next last", </api>; rel="https://api.test/"'
    assert header_links(link, "5; url=/later", URL) == {GOAL: Hint.NONE, "http://site.test/later": Hint.REFRESH}
    assert header_links("", "", URL) == {}


@pytest.mark.parametrize(
    "body",
    [
        "<rss><channel><link>/</link><item><link>goal</link><a><![CDATA[<link href='/a.css'>]]></a></item>",
        f"<rss><item><guid isPermaLink='false'>{URL}</guid></item><item><guid>{GOAL}</guid></item>",
        "<rdf:RDF><channel><link>/</link></channel><item rdf:about='x'><link><![CDATA[goal]]></link></item>",
        "<feed><link href='/'/><entry><link rel='edit' href='/edit'/><link href='goal'/></entry></feed>",
        "<urlset><url><xhtml:link rel='alternate' hreflang='de' href='goal'/></url></urlset>",
    ],
)
def test_feeds_and_translations_in_sitemaps(body):
    assert is_sitemap(body.encode(), "text/xml")
    assert read_sitemap(URL, body.encode()).pages == [GOAL]
