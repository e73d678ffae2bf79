"""A call that fails in a reader process costs only itself. A sitemap's gzip data may come in any state."""

import gzip
import subprocess
import sys
import time

import pytest

from sitecrawler.extract.page import UnreadableError
from sitecrawler.extract.pool import ReaderDiedError, ReaderPool
from sitecrawler.extract.reader import TIMED_OUT, Call, ParserError
from sitecrawler.extract.sitemaps import is_sitemap, read_sitemap

URLS = [f"http://a.test/{number**7}/end" for number in range(3000)]
XML = ("<urlset>" + "".join(f"<url><loc>{url}</loc></url>" for url in URLS) + "</urlset>").encode()


@pytest.fixture(scope="module")
def answers():
    pool = ReaderPool(1)
    yield lambda *calls: pool.submit(list(calls)).result()
    pool.close()


def test_an_exception_is_its_call_s_answer_and_is_logged_with_what_was_read(answers, caplog):
    failure, number = answers(Call(5, int, (URLS[1],)), Call(5, int, ("7",)))

    assert isinstance(failure, ParserError) and number == 7
    assert f"{URLS[1]}: the parser failed: ValueError" in caplog.text


def test_neither_waiting_nor_the_rest_of_the_batch_counts_against_a_call(answers):
    spin = "import time\nend = time.process_time() + 0.1\nwhile time.process_time() < end: pass\n"
    count = "import os; os.environ['CALLS'] = os.environ.get('CALLS', '') + 'x'"
    calls = [Call(0.3, time.sleep, (0.5,)), *[Call(0.3, exec, (spin + count, {}))] * 5]

    # The same process has answered them all, so none was ended and tried again.
    assert answers(*calls, Call(0.3, eval, ("__import__('os').environ['CALLS']",))) == [None] * 6 + ["xxxxx"]


def test_a_call_that_is_stuck_in_c_fails_alone(answers):
    stuck, number = answers(Call(0.1, sum, (range(10**15),)), Call(5, int, ("7",)))

    assert isinstance(stuck, ReaderDiedError) and number == 7


def test_cpu_time_is_limited_without_a_timer_as_on_windows():
    code = """
import signal, time
vars(signal).pop("setitimer", None)
from sitecrawler.extract.reader import _cpu_limiter
_cpu_limiter()(0.1)
time.sleep(0.5)
print("waited", flush=True)
while True: pass
"""
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60, check=False)
    assert (ended.stdout, ended.stderr, ended.returncode in TIMED_OUT) == ("waited\n", "", True)


@pytest.mark.parametrize("tail", [b"", b"\0\0", b"\n<!-- cached -->"])
def test_every_member_of_a_gzip_file_is_read(tail):
    body = b"".join(map(gzip.compress, [XML[:3], b"", XML[3:999], XML[999:]])) + tail
    sitemap = read_sitemap(URLS[0], body)

    assert is_sitemap(body, "") and (sitemap.pages, sitemap.is_partial) == (URLS, False)


@pytest.mark.parametrize("text", [XML, "\n".join(URLS).encode()], ids=["xml", "lines"])
def test_a_gzip_file_that_is_cut_short_gives_its_whole_urls(text):
    body = gzip.compress(text)
    for length in range(5000, 5020):
        sitemap = read_sitemap(URLS[0], body[:length])
        assert sitemap.is_partial and sitemap.pages == URLS[: len(sitemap.pages)] != []
    with pytest.raises(UnreadableError, match="cut short"):
        read_sitemap(URLS[0], body[:20])
