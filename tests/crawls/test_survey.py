"""Looking at a site before a crawl."""

import json

from tests.support.databases import free_port
from tests.support.web import Answer, words

RECORD = {
    "objectClassName": "domain",
    "handle": "1",
    "ldhName": "EXAMPLE.COM",
    "events": [{"eventAction": "registration", "eventDate": "2001-02-03T00:00:00Z"}],
    "nameservers": [{"objectClassName": "nameserver", "ldhName": "ns1.example.com"}],
    "entities": [
        {
            "objectClassName": "entity",
            "handle": "2",
            "roles": ["registrar"],
            "vcardArray": ["vcard", [["fn", {}, "text", "Names Ltd"]]],
        }
    ],
}


def test_a_survey_reports_every_part_in_a_few_requests(outside, make_site, job):
    registry, origin = make_site(), "http://www.example.com"
    registry.answers["/domain/example.com"] = Answer(json.dumps(RECORD), media="application/rdap+json")
    rules = f"User-agent: other\nDisallow: /x\n\nUser-agent: *\nDisallow: /admin\nCrawl-delay: 2\nSitemap: {origin}/map"
    outside.answers[f"{origin}/robots.txt"] = Answer(rules, media="text/plain")
    outside.answers[f"{origin}/map"] = Answer("<urlset>" + "<url><loc>/a</loc></url>" * 7 + "</urlset>")
    outside.page(f"{origin}/", head='<link href="/wp-content/a.css">', headers={"X-Powered-By": "PHP/8.3"})

    found = json.loads(job.command("survey", origin, "--json", "-s", f"RDAP_SERVER={registry.origin}").ends())

    assert found["robots"] == {"found": True, "allowed": True, "disallowed": ["/admin"], "delay": 2}
    assert found["sitemaps"]["urls"] == 7
    assert {"WordPress", "PHP/8.3"} <= set(found["technologies"])
    assert found["browser"]["needed"] is False
    assert (found["registration"]["registrar"], found["registration"]["registered"]) == ("Names Ltd", "2001-02-03")
    assert found["command"].startswith(f"sitecrawler crawl site -a seed={origin}/ ")
    assert len(outside.log) == 4


def test_a_part_that_fails_says_so_and_the_rest_prints(site, job, browser_path):
    site.answers["/robots.txt"] = Answer("", 500)
    site.page("/", body=f"<p>{words(1)}</p><script>document.body.append('{words(2)}')</script>")

    job.command("survey", site.address).ends(saying=["failed: HTTP 500", "needed: its scripts add", "an IP address"])


def test_a_survey_of_a_dead_site_fails(job):
    job.command("survey", f"http://127.0.0.1:{free_port()}/").ends(1, saying=["connection refused"])
