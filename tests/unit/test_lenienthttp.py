"""A reply reads the same however the network cuts it up."""

import asyncio
from itertools import pairwise
from unittest.mock import Mock

from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.net.connector import TolerantProtocol, tidy

JUNK = st.sampled_from([b"two words: 1", b"no colon", b": 1", "名: 1".encode(), b"junk\r\n more", b"Content-Length: 4"])


async def read(pieces):
    protocol = TolerantProtocol(asyncio.get_running_loop())
    protocol.connection_made(Mock())
    protocol.set_response_params()
    for piece in pieces:
        protocol.data_received(piece)
    while (reply := await protocol.read())[0].code < 200:
        pass
    return reply[0].code, dict(reply[0].headers), await reply[1].read()


@given(st.lists(JUNK), st.booleans(), st.sampled_from([b"\r\n", b"\n"]), st.sets(st.integers(1, 150)))
def test_junk_and_cuts_change_nothing(junk, interim, newline, cuts):
    lines = [b"HTTP/1.1 200 OK", b"X-Id: a", *junk, b"Content-Length: 4", b"", b"body"]
    reply = newline.join([b"HTTP/1.1 103 Hints", b""] * interim + lines)
    edges = [0, *sorted(cut for cut in cuts if cut < len(reply)), len(reply)]

    found = asyncio.run(read(reply[start:end] for start, end in pairwise(edges)))

    assert found == (200, {"X-Id": "a", "Content-Length": "4"}, b"body")


def test_a_sound_head_is_left_as_it_is():
    head = b"HTTP/1.1 200 OK\r\nLink: <a>,\r\n <b>\r\nX-Note: content-length: 1\r\nContent-Length: 4\r\n\r\n"

    assert tidy(head) == head
