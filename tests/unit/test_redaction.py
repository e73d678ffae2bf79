"""Which values count as secrets, and how they are replaced and put back."""

import re
from base64 import b64encode
from urllib.parse import quote

import pytest

from sitecrawler.config.seeds import may_stand_for
from sitecrawler.net.credentials import passwords_in
from sitecrawler.net.redaction import Redactor, stored_tokens
from sitecrawler.urls.parts import normalise

HOME = "http://a.test/"
ID, OTHER_ID = "9b1de7a40c5f42e8a3d60f17c2b84e95", "0a7c3e91f5b2468d9c1e7a03b5d2f846"
UUID, OTHER_UUID = "3f2a9c1e-7b4d-4e08-a6c5-d19e0b7f8a24", "7c1e0b9a-2d4f-4a63-b8e5-0f3a6d9c1b72"


def logged_in(cookies="", salt="1"):
    redactor = Redactor([HOME + "shop24/"])
    redactor.salt, redactor.is_logged_in = salt, True
    redactor.note_header(HOME, "Cookie", cookies)
    return redactor


def shown(redactor, text, encoding="utf-8"):
    return re.sub(r"redacted\w{18}", "#", redactor.redact(text.encode(encoding), encoding).decode(encoding))


@pytest.mark.parametrize(
    ("cookies", "text", "expected"),
    [
        (f"lang=en; x={ID}", f"/en/a;j={ID}?s={ID} /s/{ID}/b", "/en/a;j=#?s=# /s/#/b"),
        (f"JSESSIONID=0000{ID}.node1", f"0000{ID}.node1 0000{ID} node1", "# # node1"),
        ("s=q1%2Bw2%2Fe3r4t5y6", r"q1+w2/e3r4t5y6 q1%2bw2%2fe3r4t5y6 q1&#43;w2\/e3r4t5y6", "# # #"),
        ("sid=ab12cd", "?s=ab12cd %3Dab12cd ab12cde", "?s=# %3D# ab12cde"),
        ("session=marmalade", "?session=marmalade on marmalade", "?session=# on marmalade"),
        (f"workspace={UUID}", f"/{UUID}/a?w={UUID}", f"/{UUID}/a?w=#"),
        (f"SESSION={UUID}", f"/{UUID}/a", "/#/a"),
    ],
)
def test_a_session_is_found_by_its_value(cookies, text, expected):
    assert shown(logged_in(cookies), text) == expected


@pytest.mark.parametrize(
    "cookie",
    [
        *("lang=en", "session=2019", "auth=true", "sid=deleted", "tz=America/Los_Angeles", "user=annabelle1990"),
        *("session_page=release-notes-2024", f"back=/doc/{ID}", "seen=2024-01-01T10:00:00Z", "mail=a1b2c3d4@e.test"),
    ],
)
def test_a_preference_is_no_secret(cookie):
    assert not logged_in(cookie)


def test_cookies_are_no_secrets_without_a_log_in():
    redactor = Redactor()
    redactor.note_cookies(HOME, [("sid", ID)])
    assert not redactor


def test_a_cookie_that_remembers_the_last_page_merges_no_pages():
    redactor = logged_in(f"product={UUID}")
    redactor.note_cookies(f"{HOME}doc/{ID}", [("last", ID), ("product", OTHER_UUID)])
    redactor.note_header(HOME, "Cookie", f"last={ID}; product={OTHER_UUID}")
    links = f"/doc/{ID} ?p={UUID} ?p={OTHER_UUID}"

    assert shown(redactor, links) == f"/doc/{ID} ?p=# ?p={OTHER_UUID}"
    assert redactor.restore(redactor.redact(links.encode())) == links.encode()


@pytest.mark.parametrize(
    ("password", "text", "expected"),
    [
        ("tr0ub4dor", "Hi, tr0ub4dor. tr0ub4dors", "Hi, #. tr0ub4dors"),
        ("a&b \"1'密", "a&amp;b &quot;1&#039;密 a%26b+%221%27%E5%AF%86 a&b \\\"1'\\u5bc6", "# # #"),
        ("garden", "A garden. Password: garden <th>pwd</th> <td>garden", "A garden. Password: # <th>pwd</th> <td>#"),
        ("garden", '<input value="garden" type="password"><input value="garden">', None),
        ("password", '<label>Password</label><input type="password" name="password">', ...),
        ("manager", "a password manager", ...),
        ("2024", '{"year": 2024, "password": "2024"}', '{"year": 2024, "password": "#"}'),
        ("shop24", "/shop24/a?pwd=shop24", "/shop24/a?pwd=#"),
    ],
)
def test_a_password_that_could_be_content_counts_only_where_it_is_called_one(password, text, expected):
    redactor = logged_in()
    redactor.note_password("login", password)
    assert shown(redactor, text) == {...: text, None: text.replace("garden", "#", 1)}.get(expected, expected)


def test_headers_are_secrets_in_the_page_s_own_encoding():
    redactor, basic = logged_in(), b64encode("ann:口令7x9".encode()).decode()
    redactor.note_header(HOME, "Proxy-Authorization", f"Basic {basic}")
    redactor.note_header(HOME, "Authorization", f"Bearer {ID}")

    assert shown(redactor, f"ann 口令7x9 {basic} Bearer {ID}", "gbk") == "ann # # Bearer #"


def test_a_link_stays_the_same_and_is_sent_with_the_newest_session():
    redactor, new = logged_in(f"s={ID}"), "q1+w2/e3r4t5y6"
    url = redactor.redact_text(f"{HOME}?sid={ID}")
    redactor.note_cookies(HOME, [("s", new)])
    encoded = redactor.redact_text(f"{HOME}?sid={quote(new, safe='')}")

    assert redactor.redact_text(f"{HOME}?sid={new}") == url == redactor.redact_text(f"{HOME}?sid={ID}")
    assert normalise(url) == HOME and may_stand_for(url, f"{HOME}?sid=1") and not may_stand_for(url, HOME)
    assert redactor.restore_url(encoded) == f"{HOME}?sid=q1%2Bw2%2Fe3r4t5y6"
    assert redactor.restore(url.encode(), is_form=True) == redactor.restore(encoded.encode())
    assert logged_in(f"s={OTHER_ID}").restore_url(url) == f"{HOME}?sid={OTHER_ID}"
    assert logged_in(f"s={OTHER_ID}", salt="another job").restore_url(url) == url


def test_only_the_tokens_in_a_browser_s_storage_are_secrets():
    storage = {"auth": f'{{"user": {{"id": "{OTHER_ID}"}}, "accessToken": "{ID}"}}', "draft": OTHER_ID, "key": "{"}
    assert [token for _, token in stored_tokens(HOME, storage)] == [ID]


@pytest.mark.parametrize(
    "body", [b"a=1&pwd=x+%26y", b'{"password": "x \\u0026y"}', b'name="pass"\r\n\r\nx &y\r\n--end']
)
def test_a_spider_s_own_form_shows_its_password(body):
    assert [password for _, password in passwords_in(body)] == ["x &y"]
