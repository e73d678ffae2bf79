"""Which links a logged-in crawl takes to read, misjudged in neither direction."""

import pytest

from sitecrawler.content.judge import Judge
from sitecrawler.content.memory import SiteMemory
from sitecrawler.urls.hints import Hint
from tests.support.simulation import ORIGIN, read
from tests.support.web import words


def doubted(html, page="/topic/7"):
    """The targets of the page's links that are never requested with the credentials."""
    parsed = read(html, page)
    verdict = Judge(SiteMemory()).page(ORIGIN + page, 0, None, None, parsed)
    hints = {url: verdict.link(url, its, is_logged_in=True).hints for url, its in parsed.links.items()}
    return {url.removeprefix(ORIGIN) for url, its in hints.items() if its & (Hint.MAY_ACT | Hint.ACTION)}


def link(target, name, more=""):
    return f'<a href="{target}" {more}>{name}</a>'


@pytest.mark.parametrize(
    "html",
    [
        link("/addresses/2/default_for_shipping/", "Use this one when you send me things"),
        link("/topic/7/zamknij", "Zamknij"),
        link("/zamknij/7", "Zamknij ten temat"),
        link("/m.php?t=7&x=1", "Фиксировать"),
        link("/delnews.asp?id=5", "删除"),
        link("/x/5", "<img src=/icons/bin.png>"),
        link("/tuichu.asp", "退出"),
        link("/bye", "Log out"),
        link("/lists/fresh/", "Start a fresh list", "class='btn btn-primary'"),
        link("/?do=qq", "Qq"),
    ],
)
def test_a_link_of_which_nothing_shows_that_it_reads_is_doubted(html):
    assert len(doubted(html)) == 1


@pytest.mark.parametrize("control", ["/x.php?n={}", "/sperren/{}", "/topic/{}/s"])
@pytest.mark.parametrize("count", [1, 5])
def test_a_control_beside_each_item_is_doubted_and_the_item_is_not(control, count):
    numbers = range(20, 20 + count)
    rows = "".join(f"<li>{link(f'/topic/{n}', words(n, 3))} {link(control.format(n), 'Sperren')}" for n in numbers)
    assert doubted(rows, "/forum") == {control.format(number) for number in numbers}


@pytest.mark.parametrize(
    "html",
    [
        "".join(f"<li>{link(f'/show.php?id={n}', words(n, 1))}" for n in range(3)),
        "".join(f"<li>{link(f'/watch?v={n}', words(n, 3))}" for n in range(3)),
        "".join(f"<li>{link(f'/ticket/{n}', name)}" for n, name in enumerate(["Delete old records", "Leak", "Rot"])),
        "".join(f"<li>Order {n} {link(f'/o.asp?n={n}', '详情')}" for n in range(3)),
        link("/questions/12/how-to-fire-a-kiln", "How to fire a kiln"),
        link("/2023/01/09/kilns/", "Kilns"),
        link("/index.php/Delete_Old_Records", "Delete Old Records"),
        link("/docs/sql/delete", "DELETE"),
        f"<nav>{link('/index.php?page=about', 'About')} {link('/orders', 'Orders')}</nav>",
        link("/topic/7?page=2", "2") + link("/topic/7?page=3", "Next »"),
        link("/topic/7/files/plan.pdf", "Plan"),
    ],
)
def test_content_menus_pagers_and_files_read(html):
    assert doubted(html) == set()
