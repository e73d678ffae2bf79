"""Recognising a log-in by its URL and its fields."""

import pytest
from scrapy.http import HtmlResponse

from sitecrawler.net.login.pages import LoginPage
from sitecrawler.urls.responses import looks_like_log_in

LOG_INS = """/login /users/sign_in /wp-login.php?a=1 /Account/LogOn /index.php?title=Special:UserLogin
    /ucp.php?mode=login /#/signin /dologin.action /LoginPage.aspx /sso/start /session/new /auth
    /oauth2/authorize?redirect_uri=https%3A%2F%2Fa /verify?next=/a /captcha /showcaptcha?x=1 /login;jsessionid=1
    /customer/account/login/referer/aHR0/""".split()
PAGES = """/design-inspiration /author/ann /blog-index /catalogon /login-troubles /how-to-login /docs/auth /challenges/1
    /social-login /passport /ssot /verify-your-backups /authors?from=/a /designin
    /why-we-dropped-captcha /sessions/newest""".split()


def test_a_log_in_s_url_is_told_by_whole_words():
    assert [target for target in LOG_INS + PAGES if looks_like_log_in("http://a.test" + target)] == LOG_INS


@pytest.mark.parametrize(
    ("path", "fields", "is_first_step"),
    [
        ("/login", '<input type="email" name="a">', True),
        ("/enter", '<input name="a" autocomplete="username">', True),
        ("/enter", '<input name="email"><button>Continue</button>', True),
        ("/enter", '<input name="email"><button>Go</button>', False),
        ("/login", '<input name="email"><button>Subscribe</button>', False),
        ("/login", '<input name="q">', False),
        ("/login", '<input name="otp"><button>Next</button>', False),
    ],
)
def test_a_name_is_typed_only_into_a_form_that_logs_in(path, fields, is_first_step):
    page = LoginPage(HtmlResponse("http://a.test" + path, body=f"<form>{fields}</form>", encoding="utf-8"))
    assert (page.submission("ann", "hush") is not None) == is_first_step
