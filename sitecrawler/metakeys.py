"""Our own keys of `Request.meta`. None of them is stored in a job."""

PREFIX = "sitecrawler_"

# On a request that is being sent.
FETCH = "sitecrawler_fetch"  # the `LeasedRequest` that it is sent for
FOUND_ON = "sitecrawler_found_on"  # the URL of the page that led to it
ANONYMOUS = "sitecrawler_anonymous"  # it goes without cookies and credentials
# A function of the response's status and headers, which says whether the body is worth downloading, or gives the
# path to save it to. If that depends on how the body starts, it returns a function of those bytes.
WANTS_BODY = "sitecrawler_wants_body"

# On a new request.
FOUND_AS = "sitecrawler_found_as"  # its distance and its kind, if it is not a link of the page in hand
HINTS = "sitecrawler_hints"  # `Hint`s besides those of its link
KNOWN = "sitecrawler_known"  # what the dupefilter may remember of it, or None if the job must see it
RESOLVED = "sitecrawler_resolved"  # its URL, if that came from `urls.parts.resolve`
