"""What a logged-in page may send, and which of scrapy-playwright's meta keys are refused."""

import json

import pytest

from sitecrawler.browser.metakeys import check_playwright_meta
from sitecrawler.browser.readonly import only_reads, plainly_writes
from sitecrawler.errors import UserError

READS = [
    ("GET", "/api/posts?page=2", ""),
    ("GET", "/wp-admin/js/common.js", ""),
    ("POST", "/graphql", {"query": 'query Q { search(for: "} mutation") { mutation } }'}),
    ("POST", "/graphql", [{"query": "{ me { id } }"}, {"operationName": "HomeQuery", "extensions": {}}]),
    ("POST", "/1/indexes/*/queries", {"requests": []}),
    ("POST", "/posts/_search", {"query": {"match_all": {}}}),
    ("POST", "/api/documents.list", {}),
    ("POST", "/api/v3/loadPageChunk", {}),
    ("POST", "/rpc", {"jsonrpc": "2.0", "method": "getPost"}),
    ("POST", "/w/api.php", "action=query&list=search"),
    ("POST", "/api/auth/refresh", ""),
]
WRITES = [
    ("GET", "/account/logout", ""),
    ("PUT", "/api/search", ""),
    ("DELETE", "/api/list", ""),
    ("POST", "/api/posts", {"title": "search"}),
    ("POST", "/graphql", {"query": "# a query\nmutation { like }", "operationName": "getLikes"}),
    ("POST", "/graphql", [{"query": "{ me { id } }"}, {"query": "fragment F on T { id } mutation { like }"}]),
    ("POST", "/graphql", {"operationName": "LikePost", "extensions": {}}),
    ("POST", "/api/saveSearch", ""),
    ("POST", "/api/saved/search", ""),
    ("POST", "/api/list/7/items", ""),
    ("POST", "/messages/7/read", ""),
    ("POST", "/api/list", "_method=delete"),
    ("POST", "/w/api.php?format=json", "action=options&change=a"),
    ("POST", "/search", "action=subscribe"),
]


@pytest.mark.parametrize(("method", "target", "body"), READS + WRITES)
def test_only_plain_reads_are_sent(method, target, body):
    text = body if isinstance(body, str) else json.dumps(body)
    assert only_reads(method, "http://a.test" + target, text) == ((method, target, body) in READS)


@pytest.mark.parametrize(
    ("meta", "named"),
    [
        ({"playwright_include_page": True}, "playwright_include_page"),
        ({"playwright_page_method": ["click"]}, "Did you mean playwright_page_methods"),
        ({"playwright_page_methods": ["click"]}, "no PageMethod"),
        ({"playwright_context_kwargs": {"proxy": {"server": "p.test:1"}}}, "proxy in playwright_context_kwargs"),
        ({"playwright_page_goto_kwargs": {"waituntil": "load"}}, "Did you mean wait_until"),
    ],
)
def test_a_meta_key_that_cannot_be_honoured_is_named(meta, named):
    check_playwright_meta({"playwright": True, "playwright_include_page": False, "playwright_context": "a"})
    with pytest.raises(UserError, match=named):
        check_playwright_meta(meta)


READING_MESSAGES = [
    "2",
    "ping",
    b"\x00\xff",
    '{"type": "connection_init", "payload": {"token": "delete"}}',
    '{"type": "subscribe", "payload": {"query": "subscription { postCreated { id } }"}}',
    '{"command": "subscribe", "identifier": "{\\"channel\\": \\"UpdateChannel\\"}"}',
    '42["search", {"words": "delete"}]',
    '["4", "4", "lv:new", "phx_join", {"url": "/posts/new"}]',
    '["{\\"msg\\": \\"sub\\", \\"name\\": \\"new\\"}"]',
]
WRITING_MESSAGES = [
    '{"type": "subscribe", "payload": {"query": "mutation { like }"}}',
    '{"jsonrpc": "2.0", "method": "deletePost"}',
    b'{"action": "mark_read"}',
    '{"command": "message", "data": "{\\"action\\": \\"dismiss\\"}"}',
    '42/chat,7["message:send", "Hello"]',
    '["4", "5", "room:1", "new_msg", {"body": "Hello"}]',
    '["{\\"msg\\": \\"method\\", \\"method\\": \\"posts.insert\\"}"]',
    '{"type": 1, "target": "SendMessage", "arguments": []}\x1e',
]


@pytest.mark.parametrize("message", READING_MESSAGES + WRITING_MESSAGES)
def test_a_message_on_a_web_socket_is_kept_back_if_it_names_a_change(message):
    assert plainly_writes(message) == (message in WRITING_MESSAGES)
