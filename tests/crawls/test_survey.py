"""Looking at a site before a crawl."""

import json

from tests.support.databases import free_port
from tests.support.sockets import listening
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
    entries = "".join(f"<url><loc>/{number}</loc></url>" for number in range(7))
    outside.answers[f"{origin}/map"] = Answer(f"<urlset>{entries}</urlset>")
    outside.page(f"{origin}/", head='<link href="/wp-content/a.css">', headers={"X-Powered-By": "PHP/8.3"})

    found = json.loads(job.command("survey", origin, "--json", "-s", f"RDAP_SERVER={registry.origin}").ends())

    assert found["robots"] == {"found": True, "allowed": True, "disallowed": ["/admin"], "delay": 2}
    assert found["sitemaps"]["urls"] == 7
    assert {"WordPress", "PHP/8.3"} <= set(found["technologies"])
    assert found["browser"]["needed"] is False
    assert (found["registration"]["registrar"], found["registration"]["registered"]) == ("Names Ltd", "2001-02-03")
    assert f"sitecrawler {origin}/ " in found["command"]
    assert len(outside.log) == 4


def test_a_registry_without_rdap_is_asked_over_whois_through_the_proxy(job):
    answers = {
        ("whois.iana.org:43", "cn"): "domain:       CN\nwhois:        whois.registry.test\n",
        ("whois.registry.test:43", "example.com.cn"): "Domain Name: example.com.cn\nSponsoring Registrar: 名字公司\n"
        "Name Server: NS1.example.cn\nRegistration Time: 2003-03-17 12:20:05\nExpiration Time: 2030-03-17 12:48:36\n",
    }

    def proxy(client):
        with client.makefile() as lines:
            place = lines.readline().split()[1]
            while lines.readline().strip():
                pass
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n" if place.endswith(":43") else b"HTTP/1.1 403 No\r\n\r\n")
            if place.endswith(":43"):
                client.sendall(answers[place, lines.readline().strip()].encode())

    with listening(proxy) as address:
        job.environment |= dict.fromkeys(("http_proxy", "https_proxy"), f"http://{address}")
        found = json.loads(
            job.command("survey", "http://www.example.com.cn/", "--json", "-s", "RDAP_SERVER=http://rdap.test").ends(1)
        )

    assert found["registration"] == {
        "domain": "example.com.cn",
        "registrar": "名字公司",
        "registered": "2003-03-17",
        "expires": "2030-03-17",
        "name_servers": ["ns1.example.cn"],
    }


def test_a_part_that_fails_says_so_and_the_rest_prints(site, job, browser_path):
    site.answers["/robots.txt"] = Answer("", 500)
    site.page("/", body=f"<p>{words(1)}</p><script>document.body.append('{words(2)}')</script>")

    job.command("survey", site.address).ends(saying=["failed: HTTP 500", "needed: its scripts add", "an IP address"])


def test_a_survey_of_a_dead_site_fails(job):
    job.command("survey", f"http://127.0.0.1:{free_port()}/").ends(1, saying=["connection refused"])
