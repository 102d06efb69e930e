"""String hashes, and the search for repeated digests in a long table."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dfci_lit.inputs import dictionary_encoding
from dfci_lit.inputs.groups import MAX_CACHED_KEYS, group_rows
from dfci_lit.inputs.strings import hash_strings
from dfci_lit.inputs.targets import read_vector
from dfci_lit.threads import use_threads


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("ab\0é", max_size=60), max_size=12), st.integers(0, 3))
def test_hash_depends_on_the_string_alone(texts, offset):
    hashes = hash_strings(pa.array(texts, pa.large_string())[offset:]).tolist()
    expected = [hash_strings(pa.array([text], pa.large_string()))[0] for text in texts[offset:]]
    assert hashes == expected and len(set(hashes)) == len(set(texts[offset:]))


def test_similar_strings_have_distinct_and_balanced_hashes():
    texts = [f"{prefix}{k}" for prefix in ("", "segment-", "x" * 44) for k in range(50_000)]
    hashes = hash_strings(pa.array(texts, pa.large_string()))
    assert len(np.unique(hashes)) == len(texts)
    assert np.abs(np.unpackbits(hashes.view(np.uint8)).reshape(-1, 64).mean(0) - 0.5).max() < 0.01


@pytest.mark.parametrize("repeat_count", [0, 1, 5])
def test_few_repeats_are_found_in_a_long_table(repeat_count):
    values = np.random.default_rng(repeat_count).random(MAX_CACHED_KEYS + 1000)
    values[:repeat_count] = values[len(values) - repeat_count :]
    assert len(group_rows(values, sort=False)[0]) == len(values) - repeat_count


@pytest.mark.parametrize("offset", [0, 3, 8, 21])
def test_sliced_arrow_booleans_are_read_in_order(offset):
    values = np.random.default_rng(0).random(100) < 0.5
    column = read_vector(pa.array(values)[offset:90], "y", 90 - offset)
    assert column.values.tolist() == values[offset:90].tolist()


@pytest.mark.parametrize("length", [4, 48])
@pytest.mark.parametrize("last", [["a", "b", "c"], ["", None, "a"]], ids=str)
def test_threads_keep_nulls_and_empty_strings_apart(length, last, monkeypatch):
    monkeypatch.setattr(dictionary_encoding, "MIN_CHUNK_SIZE", 100)
    texts = ["", None, "a", "x" * length] * 50 + [*last, "x" * length] * 50
    with use_threads(2):
        column = pa.chunked_array([pa.array(texts, pa.string_view())])
        codes, dictionary = dictionary_encoding.encode_dictionary(column)
    assert dictionary.take(codes).to_pylist() == texts and len(dictionary) == len(set(texts))
