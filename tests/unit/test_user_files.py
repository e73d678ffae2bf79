"""Seed, proxy and cookie files as people save them."""

import pytest

from sitecrawler.access.access import Access
from sitecrawler.access.userfiles import read_cookies, read_proxies, read_seeds
from sitecrawler.errors import ArgumentError
from sitecrawler.policy.seeds import parse_seed

SAVED = {
    "plain": lambda text: text.encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "old-mac": lambda text: text.replace("\n", "\r").encode(),
    "chinese-windows": lambda text: text.encode("gbk"),
    "untidy": lambda text: ("\n  \n# 这是我们要抓取的网站列表\n" + text.replace("\n", "  \n\n").rstrip()).encode(),
}


@pytest.fixture(params=SAVED)
def save(request, tmp_path):
    def write(text):
        (tmp_path / "file.txt").write_bytes(SAVED[request.param](text))
        return str(tmp_path / "file.txt")

    return write


def test_seeds(save):
    seeds = read_seeds(save('URL\n"http://a.test/新闻中心/国内新闻",,\nb.test  # later\nhttp://c.test/#/route\n'))
    expected = ["http://a.test/新闻中心/国内新闻", "https://b.test", "http://c.test/#/route"]
    assert [seed.url for seed in seeds] == [parse_seed(url).url for url in expected]


def test_proxies(save):
    proxies = read_proxies(save("p.test:8080\nhttp://me:p@ss@q.test:1/\nr.test:2:me:pw\n"))
    assert proxies == ["http://p.test:8080", "http://me:p%40ss@q.test:1", "http://me:pw@r.test:2"]


def test_cookies(save):
    lines = [
        "#HttpOnly_.a.test\tTRUE\t/\tTRUE\t0\tsession\tx y",
        "a.test\tfalse\t/\tfalse\t99999999999.5\tempty\t",
        "a.test  FALSE  /  FALSE  0  pasted  1",
        "a.test\tFALSE\t/\tFALSE\t1\texpired\t1",
    ]
    cookies = read_cookies(save("\n".join(lines) + "\n"))
    assert [(c.domain, c.name, c.value, c.secure) for c in cookies] == [
        (".a.test", "session", "x y", True),
        ("a.test", "empty", "", False),
        ("a.test", "pasted", "1", False),
    ]


@pytest.mark.parametrize(
    ("read", "content", "phrase"),
    [
        (read_seeds, b"a.test\nhttp://b.test,Some name\n", "line 2"),
        (read_seeds, b"# nothing\n", "no URLs"),
        (read_seeds, b"PK\x03\x04\x00\x00", "not a text file"),
        (read_proxies, b"socks5://me:hush@p.test:1", "only http"),
        (read_cookies, b'[{"name": "a", "value": "hush"}]', "Netscape"),
    ],
)
def test_a_bad_file_is_explained_without_its_secrets(tmp_path, read, content, phrase):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ArgumentError, match=phrase) as refusal:
        read(str(tmp_path / "file"))
    assert "hush" not in str(refusal.value)


def test_a_log_in_goes_to_its_own_host_and_never_down_to_http():
    access = Access({}, [parse_seed("https://me:pw@a.test/")])
    sent = ["https://a.test/x", "https://www.a.test/"]
    withheld = ["http://a.test/", "https://a.test:8443/", "https://b.a.test/", "https://a.test.b.test/"]
    assert [url for url in sent + withheld if access.authorization(url)] == sent
    assert access.is_downgrade("http://b.a.test/")
