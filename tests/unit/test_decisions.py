from hypothesis import given
from hypothesis import strategies as st

from sitecrawler.scheduling.health import ERROR, Signature, WallDetector


@given(st.integers(1, 8), st.integers(0, 20), st.sampled_from([ERROR, Signature(-1)]), st.randoms())
def test_no_reply_of_a_block_is_believed_however_it_mixes_with_late_real_ones(window, before, block, rng):
    stragglers = [Signature(100 + number) for number in range(window - 1)] + [block] * window
    rng.shuffle(stragglers)
    replies = [*map(Signature, range(1, before + 1)), *stragglers, block, block, block]
    detector, believed = WallDetector(), []

    # Errors overtake pages on the way from the host.
    for order, reply in sorted(enumerate(replies), key=lambda pair: pair[0] - 10 * pair[1].alarming):
        believed += detector.add(reply, reply, order, window)

    assert detector.has_run()
    cleared, blamed = detector.convict(block)
    assert sorted(r.value for r in believed + cleared) == sorted(r.value for r in replies if r != block)
    assert set(blamed) == {block}
