"""Proxies, log-ins and cookies go where they belong and nowhere else."""

from base64 import b64encode

from tests.support.databases import free_port
from tests.support.web import Answer


def basic(login):
    return "Basic " + b64encode(login.encode()).decode()


def test_secrets_reach_only_their_own_host_and_are_never_written(make_site, job):
    proxy = make_site()
    proxy.page("http://site.test/", ["/away", "/account/logout", "/signOut", "http://u:hush5@site.test/own"])
    proxy.redirect("http://site.test/away", "http://sub.site.test/")
    proxy.page("http://sub.site.test/")
    proxy.page("http://site.test/own", headers={"Set-Cookie": "later=hush4"})
    (job.place / "cookies.txt").write_text("site.test\tFALSE\t/\tFALSE\t0\tsession\thush3\n")
    access = {"proxy": f"http://bob:hush%402@{proxy.address}", "cookies": "cookies.txt"}

    output = job.crawl("http://ann:hush1@site.test/", "-L", "DEBUG", scope="domain", **access)

    own, other = proxy.last("http://site.test/").headers, proxy.last("http://sub.site.test/").headers
    assert (own["Authorization"], own["Cookie"]) == (basic("ann:hush1"), "session=hush3")
    assert (other["Authorization"], other["Cookie"]) == (None, None)
    assert own["Proxy-Authorization"] == basic("bob:hush@2")
    assert job.skipped == dict.fromkeys(["http://site.test/account/logout", "http://site.test/signOut"], "action")
    written = output.encode() + b"".join(p.read_bytes() for p in [job.feed, *job.folder.rglob("*")] if p.is_file())
    for secret in ("hush", basic("ann:hush1")[6:], basic("bob:hush@2")[6:]):
        assert secret.encode() not in written

    job.start().ends(1, saying=["proxy", "cookies", "user:password@"])


def test_proxies_take_turns_and_those_that_fail_rest(make_site, job):
    good, also_good, refusing = make_site(), make_site(), make_site()
    targets = [f"http://site.test/{number}" for number in range(20)]
    for proxy in (good, also_good):
        proxy.page("http://site.test/", targets)
        proxy.pages(*targets)
    refusing.override = lambda asked: Answer("", 407)
    lines = [f"127.0.0.1:{free_port()}", good.origin, refusing.origin, also_good.address]
    (job.place / "proxies.txt").write_text("\r\n".join(lines))

    job.crawl("http://site.test/", proxy="proxies.txt", RETRY_TIMES=0)

    assert len(job.saved) == 21
    assert min(len(good.log), len(also_good.log)) > 5
    assert len(refusing.log) <= 4


def test_a_dead_proxy_is_named_as_the_cause(job):
    output = job.start("http://site.test/", proxy=f"http://a:hush@127.0.0.1:{free_port()}").ends(
        1, saying=["proxy failed"]
    )

    assert "hush" not in output


def test_a_job_that_ran_through_the_system_s_proxy_does_not_go_on_without_it(outside, job):
    outside.page("http://site.test/")
    job.crawl("http://site.test/")
    del job.environment["http_proxy"]

    job.start().ends(1, saying=["http_proxy"])
    job.crawl(proxy=outside.origin)
