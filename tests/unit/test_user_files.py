"""Seed, proxy and cookie files as people save them."""

import csv
import io
import json
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.config.seeds import parse_seed
from sitecrawler.config.userfiles import read_seeds
from sitecrawler.errors import ArgumentError
from sitecrawler.net.cookiefiles import read_session
from sitecrawler.net.proxies import parse_proxy, read_proxies

SAVED = {
    "plain": lambda text: text.encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "old-mac": lambda text: text.replace("\n", "\r").encode(),
    "chinese-windows": lambda text: text.encode("gbk"),
    "from-a-chat": lambda text: f"```text\n{text.rstrip()}\n```\n".encode(),
    "untidy": lambda text: ("\n  \n# 这是我们要抓取的网站列表\n" + text.replace("\n", "  \n\n").rstrip()).encode(),
}


@pytest.fixture(params=SAVED)
def save(request, tmp_path):
    def write(text):
        (tmp_path / "file.txt").write_bytes(SAVED[request.param](text))
        return str(tmp_path / "file.txt")

    return write


@pytest.fixture
def write(tmp_path):
    def write(text, name="file.txt"):
        (tmp_path / name).write_text(text, "utf-8")
        return str(tmp_path / name)

    return write


def read_cookies(name):
    return read_session(name, ["http://a.test/"]).cookies


def test_seeds(save):
    seeds = read_seeds(save('URL\n"http://a.test/新闻中心/国内新闻",,\nb.test  # later\nhttp://c.test/#/route\n'))
    expected = ["http://a.test/新闻中心/国内新闻", "https://b.test", "http://c.test/#/route"]
    assert [seed.url for seed in seeds] == [parse_seed(url).url for url in expected]


@pytest.mark.parametrize("name", ["sites.csv", "sites.txt"])
@pytest.mark.parametrize(
    "text",
    [
        "url,name\n{a},Upper lock\n{b},Weir\nTotal,2\n",
        "{a},Upper lock\n{b},Weir\n",
        "sep=;\nSite;Size\n{a};1,5\n{b};2,25\n",
        "Sites for March 1.2.2027,,\n,,\n#,Mail,Where\n1,ann@c.test,{a}\n2,bob@c.test,{b}\n3,,\n",
        "referrer,url\n{b}/old,{a}\n{a}/old,{b}\n",
        "Example.com\t{a}\nExample.org\t{b}\n",
        '"{a}","Lock, upper"\n"{b}","The ""old""\nweir"\n',
        "{a}    Upper lock\n{b}    Weir\n",
        "My sites\n{a}\n{b}\n",
    ],
)
def test_the_url_column_of_a_sheet_is_found(write, name, text):
    urls = {"a": "http://a.test/x", "b": "https://b.test/y?z=1"}
    assert [seed.url for seed in read_seeds(write(text.format(**urls), name))] == list(urls.values())


@pytest.mark.parametrize(("name", "heading"), [("sites.txt", ""), ("sites.csv", "url\n")])
def test_commas_in_a_list_of_urls_part_no_columns(write, name, heading):
    urls = ["http://a.test/map/51.5,-0.1", "http://a.test/map/48.8,2.3;zoom=2"]
    assert [seed.url for seed in read_seeds(write(heading + "\n".join(urls), name))] == urls


@given(
    paths=st.lists(st.text("ab,;=&1", max_size=6), min_size=1, max_size=4),
    note=st.text('ab ,;"\n', max_size=6),
    delimiter=st.sampled_from(",;\t"),
    url_first=st.booleans(),
)
def test_any_sheet_with_a_heading_gives_back_its_urls(tmp_path_factory, paths, note, delimiter, url_first):
    urls, text = [f"http://a.test/{path}" for path in paths], io.StringIO()
    rows = [["URL", "Note"], *([url, note] for url in urls)]
    csv.writer(text, delimiter=delimiter).writerows(row if url_first else row[::-1] for row in rows)
    file = tmp_path_factory.getbasetemp() / "sheet.csv"
    file.write_bytes(text.getvalue().encode())

    assert [seed.url for seed in read_seeds(str(file))] == urls


def test_proxies(save):
    proxies = read_proxies(save("p.test:80\nhttp://me:p@s,s@q.test:1/\nr.test:2:me:50%25\nSOCKS5H://s.test:3\n"))
    assert proxies == [
        "http://p.test:80",
        "http://me:p%40s%2Cs@q.test:1",
        "http://me:50%2525@r.test:2",
        "socks5h://s.test:3",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Country,IP Address,Port,Username,Password\nNL,10.0.0.1,80,me,p/w\n",
        "10.0.0.1\t80\tme\tp/w\n",
        "proxy;country\n10.0.0.1:80:me:p/w;NL\n",
    ],
)
def test_a_table_of_proxies(write, text):
    assert read_proxies(write(text, "proxies.csv")) == ["http://me:p%2Fw@10.0.0.1:80"]


@pytest.mark.parametrize(
    ("typed", "password"), [("a/b#c?", "a/b#c?"), ("50%off", "50%off"), ("a%2Fb", "a/b"), ("9%ab", "9%ab")]
)
def test_a_proxy_s_password_may_be_escaped_or_not(typed, password):
    assert unquote(urlsplit(parse_proxy(f"http://me:{typed}@p.test:1", "proxy")).password) == password


def test_cookies(save):
    lines = [
        "#HttpOnly_.a.test\tTRUE\t/\tTRUE\t0\tsession\tx y",
        "a.test:8080\tfalse\t/\tfalse\t99999999999.5\tempty\t",
        "a.test  FALSE  /  FALSE  0  pasted  1",
        "a.test\tFALSE\t/\tFALSE\t1\texpired\t1",
        "a.test\tFALSE\t/\tFALSE\t0\t\tnameless",
    ]
    cookies = read_cookies(save("\n".join(lines) + "\n"))
    assert [(c.domain, c.name, c.value, c.secure) for c in cookies] == [
        (".a.test", "session", "x y", True),
        ("a.test", "empty", "", False),
        ("a.test", "pasted", "1", False),
    ]


@pytest.mark.parametrize(
    "text",
    [
        '[{"domain": "a.test", "name": "id", "value": "x=="}, {"name": "b", "value": "", "expiry": 9}]',
        '{"cookies": [{"domain": "a.test", "name": "id", "value": "x==", "expires": -1}], "origins": []}',
        '[{"Host raw": "http://a.test/", "Name raw": "id", "Content raw": "x==", "Expires raw": "0"}]',
        '{"id": "x=="}',
        "id=x==;",
        "'id=x=='",
        "GET / HTTP/1.1\nHost: a.test\nCookie: id=x==\nAccept: */*\n",
        "accept\n*/*\ncookie\nid=x==\n",
        "curl 'http://a.test/' \\\n  -H 'accept: */*' \\\n  -b 'id=x==' \\\n  --insecure",
        'curl "http://a.test/" -H "Cookie: id=x==" -H "DNT: 1"',
        "id\tx==\ta.test\t/\tSession\t5\t✓\n",
        '"# Netscape HTTP Cookie File"\n""\n"#HttpOnly_a.test"\t"FALSE"\t"/"\t"FALSE"\t"0"\t"id"\t"x=="\n',
    ],
)
def test_cookies_in_other_forms(write, text):
    assert [(c.name, c.value) for c in read_cookies(write(text)) if c.domain == "a.test"] == [("id", "x==")]


def test_a_storage_state_may_log_in_by_local_storage_alone(write):
    state = {"cookies": [], "origins": [{"origin": "http://a.test", "localStorage": [{"name": "t", "value": "1"}]}]}
    assert read_session(write(json.dumps(state)), ["http://a.test/"]).local_storage == {"http://a.test/": {"t": "1"}}


def test_pasted_cookies_are_not_shared_out_among_several_sites(write):
    with pytest.raises(ArgumentError, match="which host"):
        read_session(write("id=1"), ["http://a.test/", "http://b.test/"])


@pytest.mark.parametrize(
    ("read", "content", "phrase"),
    [
        (read_seeds, b"a.test\nhttp://b.test,Some name\n", "line 2"),
        (read_seeds, b"htp//a.test\nb.test\n", "line 1"),
        (read_seeds, b"url,name\na.test,A\nnone yet,B\n", "line 3"),
        (read_seeds, b"# nothing\n", "no URLs"),
        (read_seeds, b"PK\x03\x04\x00\x00", "not a text file"),
        (read_proxies, b"socks4://me:hush@p.test:1", "socks4 proxy cannot"),
        (read_cookies, b'[{"name": "a", "value": "hush"', "not valid JSON"),
        (read_cookies, b'["hush"]', "no list of cookies"),
        (read_cookies, b"hush", "line 1"),
        (read_cookies, b"shop.a.test\tFALSE\t/\tFALSE\t0\tid\thush", "only for shop.a.test"),
    ],
)
def test_a_bad_file_is_explained_without_its_secrets(tmp_path, read, content, phrase):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ArgumentError, match=phrase) as refusal:
        read(str(tmp_path / "file"))
    assert "hush" not in str(refusal.value)
