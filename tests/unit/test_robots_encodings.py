"""A robots.txt forbids what it names, whatever its encoding."""

from urllib.parse import quote

import pytest

from sitecrawler.urls.robots import Robots


@pytest.mark.parametrize(
    ("saved_as", "in_urls"), [("gbk", "gbk"), ("shift_jis", "shift_jis"), ("utf-8-sig", "utf-8"), ("utf-16", "utf-8")]
)
def test_a_rule_is_compared_as_octets(saved_as, in_urls):
    text = "# 注意\nUser-agent: *\nDisallow: /管理 # 秘密\nAllow: /管理/公告\nDisallow: /*?q=新$\n"
    robots = Robots(text.encode(saved_as), "sitecrawler/1")
    allowed, forbidden = ["/", "/news", "/日本", "/管理/公告/1", "/s?q=日"], ["/管理", "/管理/1", "/s?q=新"]

    assert [
        path for path in allowed + forbidden if robots.allows("http://a.test" + quote(path, "/?=", in_urls))
    ] == allowed
