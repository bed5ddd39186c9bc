"""Batches and ranges, as they cross the link."""

import json
import random
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shoalwatch_sync.wire.protocol import Batch, MessageError, pack_batch, to_ranges, unpack_batch

HEAD = Batch(epoch="e", batch="b")
EMPTY_BATCH, _ = pack_batch(HEAD)


@given(st.sets(st.integers(1, 40)))
def test_ranges_name_exactly_their_numbers(numbers):
    assert [n for first, last in to_ranges(numbers) for n in range(first, last + 1)] == sorted(numbers)


@given(st.lists(st.tuples(st.integers(0, 14000), st.booleans()), max_size=80))
def test_a_batch_fits_both_limits_and_comes_back_whole(shapes):
    texts = [random.Random(size).randbytes(size).hex() if dense else "a" * 2 * size for size, dense in shapes]
    entries = [(number, json.dumps(text)) for number, text in enumerate(texts, 1)]
    payload, count = pack_batch(HEAD, entries)
    assert len(payload) <= 32_000
    assert count >= min(len(texts), 1)
    assert unpack_batch(payload).records == list(enumerate(texts[:count], 1))


@pytest.mark.parametrize(
    "payload",
    [
        b"",
        b"plain",
        zlib.compress(b"[]"),
        zlib.compress(b"[" * 9999),
        zlib.compress(b" " * 10**7),
        EMPTY_BATCH[:-2],
    ],
    ids=["empty", "not zlib", "no batch", "deep", "bomb", "cut"],
)
def test_a_bad_message_is_refused(payload):
    with pytest.raises(MessageError):
        unpack_batch(payload)
