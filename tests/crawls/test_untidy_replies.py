"""Replies that break the standards, and that a browser shows all the same."""

import gzip

from tests.support.web import Answer, markup, words


def raw(target, lines="", frame=lambda body: body, length=True):
    body = markup(f"<p>中文 {words(target)}</p>").encode()
    lines = lines.format(length=len(body)) + (f"Content-Length: {len(body)}\r\n" if length else "")
    head = f"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n{lines}Connection: close\r\n\r\n"
    return Answer(head.encode() + frame(body), raw=True)


def chunked(body):
    return b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)


def test_untidy_heads_and_stray_bytes_cost_no_page(site, job):
    cases = {
        "/long": {"lines": f"Content-Security-Policy: {'x' * 30_000}\r\n"},
        "/spaced-name": {"lines": "Powered By: me\r\n"},
        "/spaced-colon": {"lines": "Transfer-Encoding : chunked\r\n", "frame": chunked, "length": False},
        "/no-colon": {"lines": "Notice in line 3\r\n\tof index.php\r\n"},
        "/no-name": {"lines": ": 1\r\n"},
        "/chinese-name": {"lines": "作者: 我\r\n"},
        "/two-lengths": {"lines": "content-length: {length}\r\n"},
        "/length-and-chunks": {"lines": "Transfer-Encoding: chunked\r\n", "frame": chunked},
        "/tail": {"frame": lambda body: body + b"<!-- served from the cache -->"},
        "/chunks-and-tail": {"lines": "Transfer-Encoding: chunked\r\n", "frame": lambda body: chunked(body) + b"bye"},
        "/zipped-twice": {
            "lines": "Content-Encoding: gzip, gzip\r\n",
            "frame": lambda body: gzip.compress(gzip.compress(body)),
            "length": False,
        },
    }
    site.answers |= {target: raw(target, **parts) for target, parts in cases.items()}
    site.answers["/hints"] = Answer(b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + raw("/hints").body, raw=True)
    site.hub(*cases, "/hints")

    job.crawl(site.url(), RETRY_TIMES=0)

    assert job.saved == site.urls("/", "/hints", *cases)
    for target in (*cases, "/hints"):
        assert job.text(site.url(target)) == f"中文 {words(target)}\n"


def test_a_reply_whose_end_is_in_doubt_fails(site, job):
    site.answers["/two-lengths"] = raw("/two-lengths", "Content-Length: 50\r\n")
    site.answers["/short"] = raw("/short", frame=lambda body: body[:-20])
    site.answers["/bad-chunk"] = raw("/bad-chunk", "Transfer-Encoding: chunked\r\n", lambda _: b"3\r\nabc\r\nzz\r\n")
    site.answers["/not-http"] = Answer("220 mail ready\r\n", raw=True)
    broken = list(site.answers)
    site.hub(*broken)

    job.crawl(site.url(), RETRY_TIMES=0)

    assert sorted(job.listed("failed.txt")) == site.urls(*broken)
    assert job[site.url("/bad-chunk")]["error"].startswith("broken reply")


def test_a_redirect_is_followed_whatever_its_body_and_so_is_a_refresh_header(site, job):
    site.answers["/short"] = Answer("HTTP/1.1 301 Moved\r\nLocation: /1\r\nContent-Length: 99\r\n\r\nMoved", raw=True)
    site.answers["/unzipped"] = Answer("Moved", 302, headers={"Location": "/2", "Content-Encoding": "gzip"})
    site.page("/refresh", headers={"Refresh": "0; url=/3"})
    site.pages("/1", "/2", "/3")
    site.hub("/short", "/unzipped", "/refresh")

    job.crawl(site.url(), RETRY_TIMES=0)

    assert job.saved == site.urls("/", "/refresh", "/1", "/2", "/3")


def test_the_content_decides_where_the_header_names_no_type(site, job):
    types = {"/1": "html", "/2": "*/*", "/3": "unknown/unknown", "/4": "text/html charset=utf-8"}
    site.answers |= {target: Answer(markup(words(target), [f"{target}/on"]), media=types[target]) for target in types}
    site.pages(*(f"{target}/on" for target in types))
    site.answers["/binary"] = Answer(b"\0\1\2" * 100, media="*/*")
    site.hub(*types, "/binary")

    job.crawl(site.url())

    assert job.saved == site.urls("/", *types, *(f"{target}/on" for target in types))


def test_no_cookie_spoils_the_requests_after_it(site, job):
    cookies = ["session=1", "control=a\x01b", "long=" + "x" * 9000, *(f"seen{number}=1" for number in range(120))]
    for number, cookie in enumerate(cookies):
        site.page(f"/{number}", [f"/{number + 1}"], headers={"Set-Cookie": cookie})
    site.page(f"/{len(cookies)}")

    job.crawl(site.url("/0"))

    assert len(job.saved) == len(cookies) + 1
    assert site.last("/3").headers["Cookie"] == "session=1"
    kept = ["session=1", *(f"seen{number}=1" for number in (*range(25), *range(95, 120)))]
    assert site.last(f"/{len(cookies)}").headers["Cookie"].split("; ") == kept
