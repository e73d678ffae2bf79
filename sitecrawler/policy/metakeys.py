"""Our own keys of `Request.meta`. None of them is stored in a job."""

PREFIX = "sitecrawler_"

# On a request that is being sent.
FETCH = "sitecrawler_fetch"  # the job's URL that it is sent for
FOUND_ON = "sitecrawler_found_on"  # the URL of the page that led to it
# A function of the response's status and headers, which says whether the body is worth downloading.
WANTS_BODY = "sitecrawler_wants_body"

# On a new request.
KEY = "sitecrawler_key"  # its key in the job
RESOLVED = "sitecrawler_resolved"  # its URL, if that came from `policy.urls.resolve`
