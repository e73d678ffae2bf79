"""The software behind a page, from what it says of itself.

The maintained fingerprint libraries are under the GPL and weigh up to 35 MB, so a short table stands in.
"""

import re

from scrapy.http import Response, TextResponse

from sitecrawler.extract.text import fold
from sitecrawler.net.headers import header

_SELF_DESCRIPTIONS = ("Server", "X-Powered-By", "X-Generator")
_GENERATOR = re.compile(r"<meta\b(?=[^>]{0,300}name=[\"']?generator)[^>]{0,300}?content=[\"']([^\"']{1,80})", re.I)
_IN_HEADERS = {
    "Cloudflare": r"^cf-ray:",
    "CloudFront": r"^x-amz-cf-id:",
    "Fastly": r"^x-served-by: cache-",
    "Vercel": r"^x-vercel-id:",
    "Netlify": r"^x-nf-request-id:",
    "GitHub Pages": r"^x-github-request-id:",
    "Varnish": r"^x-varnish:",
    "PHP": r"^set-cookie: phpsessid",
    "Java": r"^set-cookie: jsessionid",
    "ASP.NET": r"^x-aspnet-version:|^set-cookie: asp\.net_",
    "Django": r"^set-cookie: csrftoken",
    "Laravel": r"^set-cookie: laravel_session",
}
_IN_HTML = {
    "WordPress": r"/wp-(?:content|includes)/",
    "Drupal": r"data-drupal-|drupal\.settings",
    "Joomla": r"/media/jui/|joomla-script-options",
    "MediaWiki": r"/load\.php\?|mw-parser-output",
    "Shopify": r"cdn\.shopify\.com",
    "Wix": r"static\.wixstatic\.com",
    "Squarespace": r"static1\.squarespace\.com",
    "Discuz!": r"discuz_uid",
    "Sphinx": r"_static/(?:documentation_options|doctools)\.js",
    "docsify": r"\$docsify",
    "Swagger UI": r"swagger-ui-bundle",
    "Next.js": r"/_next/static/",
    "Nuxt": r"/_nuxt/",
    "Gatsby": r"id=\"___gatsby\"",
    "React": r"data-reactroot|react(?:-dom)?(?:\.production)?(?:\.min)?\.js",
    "Vue": r" data-v-[0-9a-f]{8}|/vue(?:\.global|\.runtime)?(?:\.prod|\.min)?\.js",
    "Angular": r"<app-root| ng-(?:version|app)=",
    "Svelte": r"/_app/immutable/",
    "jQuery": r"jquery[\w.-]{0,20}\.js",
    "Bootstrap": r"bootstrap[\w.-]{0,20}\.(?:css|js)",
    "Google Analytics": r"google-analytics\.com|googletagmanager\.com",
    "Baidu Tongji": r"hm\.baidu\.com",
    "reCAPTCHA": r"/recaptcha/",
}


def technologies_of(response: Response) -> list[str]:
    html = response.text[:1_000_000] if isinstance(response, TextResponse) else ""
    headers = response.headers.to_string().decode("latin-1")
    stated = [
        fold(text) for text in (*(header(response, n) for n in _SELF_DESCRIPTIONS), *_GENERATOR.findall(html)) if text
    ]
    inferred = [
        name
        for patterns, text in ((_IN_HEADERS, headers), (_IN_HTML, html))
        for name, pattern in patterns.items()
        if re.search(pattern, text, re.I | re.M) and name.lower() not in " ".join(stated).lower()
    ]
    return list(dict.fromkeys([*stated, *inferred]))
