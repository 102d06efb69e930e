"""Grouping is exact, whatever holds the data and however badly the hashes behave."""

import datetime as dt
import itertools
import pickle
from decimal import Decimal
from fractions import Fraction
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from dfci_lit.inputs import deduplication, dictionary_encoding, encoding, keys
from dfci_lit.inputs import groups as groups_module
from dfci_lit.inputs.groups import _sort_digests, group_rows
from dfci_lit.inputs.support_sets import build_product_support
from dfci_lit.inputs.tables import as_table

pytestmark = pytest.mark.filterwarnings("error")
DAY, LARGE_ROW_COUNT = (
    dt.datetime(2013, 1, 1),
    21_000,
)  # from LARGE_ROW_COUNT rows on, deduplication runs


def assert_partition(codes, expected):
    """Two rows share a code exactly when they share an expected value."""
    assert_array_equal(pd.factorize(codes)[0], pd.factorize(np.asarray(expected))[0])


def to_object_array(values):
    return np.fromiter(values, object)


# Distinct values, and the Arrow type that holds them.
COLUMNS = {
    "small integers": ([0, -1, 7, None], pa.int8()),
    "large integers": ([2**53, 2**53 + 1, -(2**63), 2**63 - 1, -(2**53) - 1, None], pa.int64()),
    "unsigned": ([0, 2**63, 2**63 + 1, 2**64 - 1, 2**53 + 1, None], pa.uint64()),
    "floats": ([0.0, 5e-324, 0.1, np.inf, -np.inf, None], pa.float64()),
    "single floats": ([0.0, 0.5, 3.0, None], pa.float32()),
    "booleans": ([True, False, None], pa.bool_()),
    "text": (["", "a", "a\0", "a\0b", "a\0c", "é", "1234567", "12345678", None], pa.string()),
    "text views": (["", "a", "twenty-one characters", None], pa.string_view()),
    "long text": (["x" * 60, "x" * 59 + "y", "", None], pa.large_string()),
    "bytes": ([b"a", b"b", None], pa.binary()),
    "decimals": ([Decimal("0.10"), Decimal("0.50"), Decimal(3), None], pa.decimal128(9, 2)),
    "narrow decimals": ([Decimal("0.10"), Decimal(3), None], pa.decimal64(9, 2)),
    "dates": ([dt.date(1969, 1, 1), DAY.date(), None], pa.date32()),
    "seconds": ([DAY, DAY + dt.timedelta(seconds=1), None], pa.timestamp("s")),
    "nanoseconds": ([pd.Timestamp(k) for k in (-1, 0, 1, 1000)] + [None], pa.timestamp("ns")),
    "zones": ([DAY.replace(tzinfo=dt.UTC), None], pa.timestamp("us", "Asia/Tokyo")),
    "durations": ([dt.timedelta(0), dt.timedelta(days=1), None], pa.duration("ms")),
    "clock times": ([dt.time(9), dt.time(17), None], pa.time64("us")),
    "lists": ([[1, 2], [2, 1], [], None], pa.list_(pa.int64())),
    "nothing": ([None], pa.null()),
}
CONTAINERS = {
    "arrow": lambda array: pa.table({"key": pa.chunked_array([array[:1], array[1:]])}),
    "polars": lambda array: pl.DataFrame({"key": pl.from_arrow(array)}),
    "pandas on arrow": lambda array: pd.Series(array, dtype=pd.ArrowDtype(array.type)),
    "pandas objects": lambda array: pd.Series(to_object_array(array.to_pylist()), dtype=object),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("column", COLUMNS)
def test_each_type_groups_alike_in_each_library(column, container):
    values, kind = COLUMNS[column]
    if (column, container) == ("text views", "pandas on arrow"):
        pytest.skip("pandas cannot select rows of this type")
    reference, lookup = group_rows(to_object_array(values))
    assert len(reference) == len(values)
    slow = container == "pandas objects" or column in ("bytes", "lists")
    for n in (40,) if slow else (40, LARGE_ROW_COUNT):
        indices = np.random.default_rng(0).integers(len(values), size=n + 3)
        array = pa.array([values[index] for index in indices], kind)[3:]
        groups, membership = group_rows(CONTAINERS[container](array))
        assert_array_equal(reference.find(groups)[membership.codes], lookup.codes[indices[3:]])
        assert_array_equal(group_rows(groups.table.native)[0].digests, groups.digests)


@pytest.mark.parametrize("n", [50, LARGE_ROW_COUNT])
@pytest.mark.parametrize("column", ["large integers", "text", "nanoseconds"])
def test_categories_are_their_labels(column, n):
    values, kind = COLUMNS[column]
    codes = np.random.default_rng(0).integers(-1, len(values) - 1, size=n)
    plain = pa.array([values[code] for code in codes], kind)
    labels = pd.Index(values[:-1], dtype=pd.ArrowDtype(kind))
    expected = group_rows(plain)
    for X in (plain.dictionary_encode(), pd.Categorical.from_codes(codes, labels)):
        groups, membership = group_rows(X)
        assert_array_equal(groups.digests, expected[0].digests)
        assert_array_equal(membership.codes, expected[1].codes)


@pytest.mark.parametrize("n", [50, LARGE_ROW_COUNT])
def test_signed_zeros_and_all_nans_merge(n):
    odd_nan = np.array([0xFFF8000000000123], np.uint64).view(float)[0]
    indices = np.arange(n) % 5
    values = np.array([0.0, -0.0, np.nan, odd_nan, 1.0])[indices]
    for X in (values, pl.Series(values), pl.Series(values).scatter(2, None)):
        assert_partition(group_rows(X)[1].codes, indices // 2)


NUMBERS = [0, -0.0, 1, 1.0, True, 0.5, Fraction(1, 2), Decimal("0.1"), Fraction(1, 10), 0.1]
NUMBERS += [2**53, 2.0**53, 2**53 + 1, -1, 2**64 - 1, 2**64, 2.0**64, 2**64 + 1, 10**400]
CELLS = st.sampled_from([*NUMBERS, None, "", "1", "a", "a\0", b"a", DAY, "1/10"])
TABLES = st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=25)


@pytest.mark.parametrize("colliding", [False, True])
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(rows=TABLES, others=TABLES)
def test_groups_follow_pythons_equality(colliding, rows, others):
    with pytest.MonkeyPatch.context() as patch:
        if colliding:  # two digests in all, and one hash for every text
            patch.setattr(keys.Keys, "digests", lambda self: self.kinds[:, 0].astype("u8") % 2)
            patch.setattr(encoding, "hash_strings", lambda a: np.ones(len(a), "u8"))
        groups, membership = group_rows(rows)
        assert_partition(membership.codes, [rows.index(row) for row in rows])
        assert_array_equal(group_rows(rows[::-1])[1].codes[::-1], membership.codes)
        assert [groups.table.native[code] for code in membership.codes] == rows
        new, lookup = group_rows(others)
        found = pickle.loads(pickle.dumps(groups.index)).find(new)[lookup.codes]
        expected = [membership.codes[rows.index(row)] if row in rows else -1 for row in others]
        assert found.tolist() == expected
        support, columns = build_product_support(groups), [set(c) for c in zip(*rows, strict=True)]
        assert support.size == len(columns[0]) * len(columns[1])
        listed = [a in columns[0] and b in columns[1] for a, b in others]
        assert support.contains(new)[lookup.codes].tolist() == listed


@pytest.mark.parametrize("stride", [1, 10**15])
def test_deduplication_never_merges_different_rows(stride):
    digits = np.random.default_rng(0).integers(-9, 9, size=(70_000, 3))
    X = pd.DataFrame(
        {"a": digits[:, 0] * stride, "b": digits[:, 1].astype(np.int8), "c": digits[:, 2] + 99}
    )
    numbers, representatives = deduplication.deduplicate_rows(as_table(X))
    assert_array_equal(digits[representatives[numbers]], digits)
    assert (representatives >= 0).sum() == 18**3
    groups, membership = group_rows(X)
    assert_partition(membership.codes, digits @ [1, 100, 10_000])
    assert_array_equal(membership.sum_by_group(np.ones(len(X))).sum, np.bincount(membership.codes))


@pytest.mark.parametrize("slot_bits", [2, 20])
def test_text_of_every_length_is_read_exactly(monkeypatch, slot_bits):
    monkeypatch.setattr(dictionary_encoding, "SLOT_BITS", slot_bits)
    rng = np.random.default_rng(0)
    for longest in (1, 7, 8, 15, 16, 47, 48):
        texts = to_object_array(
            "".join(rng.choice(["a", "\0"], k)) for k in rng.integers(longest + 1, size=300)
        )
        rows = texts[rng.integers(300, size=40_000)]
        lookup = {text: code for code, text in enumerate(texts)}
        assert_partition(group_rows(rows)[1].codes, [lookup[text] for text in rows])


TEXT_CONTAINERS = {
    "pandas": lambda text: pd.Series(text, dtype="str"),
    "polars": lambda text: pl.Series(text),
    "polars, gathered": lambda text: pl.Series(text[::-1]).gather(np.arange(len(text))[::-1]),
    "sliced": lambda text: pa.array(["before", *text])[1:],
    "chunked": lambda text: pa.chunked_array([text[:7], [], text[7:]], pa.string()),
}


@pytest.mark.parametrize("container", TEXT_CONTAINERS)
@pytest.mark.parametrize("prefix", ["abcdef", "abcdefghijklmn"])
def test_text_longer_than_any_in_the_first_batch_is_kept_apart(container, prefix):
    rng = np.random.default_rng(0)
    text = rng.choice(to_object_array([prefix, prefix + "g", "", "\0", None]), 300_000).tolist()
    text[100_000:240_000] = [None] * 140_000  # whole batches with no bytes
    rare = [
        prefix + "gh",
        prefix + "gi",
        prefix + "g" * 260,
        prefix + "g" * 259 + "h",
        prefix + "gh",
    ]
    text[-5:] = rare
    X = TEXT_CONTAINERS[container](text)
    numbers, representatives = deduplication.deduplicate_rows(as_table(X))
    assert len(representatives) == 5 + len(set(rare))
    assert to_object_array(text)[representatives[numbers]].tolist() == text
    assert_partition(group_rows(X)[1].codes, to_object_array(map(repr, text)))


def test_sparse_rows_are_their_dense_copies():
    dense = np.random.default_rng(0).choice([0, 0, 2, 2**60, 2**60 + 1], (300, 3))
    rows, columns = np.indices(dense.shape).reshape(2, -1)  # zeros stored, entries split in two
    parts = np.append(dense.ravel() - 1, np.ones(dense.size, int))
    noncanonical = sparse.coo_array((parts, (np.tile(rows, 2), np.tile(columns, 2))))
    (plain, expected), (groups, membership) = group_rows(dense), group_rows(noncanonical)
    assert_array_equal(membership.codes, expected.codes)
    assert len(groups) == len(np.unique(dense, axis=0))
    for a, b in itertools.product([plain, groups], repeat=2):
        assert_array_equal(a.find(b), np.arange(len(a)))
        assert build_product_support(a).size == 4**3 and build_product_support(a).contains(b).all()


def test_a_wide_sparse_matrix_is_never_made_dense():
    X = sparse.csr_array((np.ones(4), ([0, 1, 2, 3], [5, 10**9, 5, 7])), shape=(5, 10**9 + 1))
    assert_partition(group_rows(X)[1].codes, [0, 1, 0, 2, 3])


def test_a_support_past_its_limit_is_none():
    groups, _ = group_rows(np.random.default_rng(0).normal(size=(3000, 2)))
    assert (
        build_product_support(groups, 10**5) is None
        and build_product_support(groups, 8 * 10**6) is None
    )
    assert build_product_support(groups, 9 * 10**6).size == 3000**2


def test_digests_are_the_same_in_every_process():
    """A pickled estimator relies on these, so a change here changes its answers."""
    groups, membership = group_rows([["JFK", 9], [None, 0.5], [DAY, 2**53 + 1]])
    assert groups.digests[membership.codes].tolist() == [
        9432455155826438975,
        3354958799331304225,
        9204340088811679338,
    ]


def test_polars_types_that_arrow_lacks():
    indices = np.arange(30) % 3
    tokens = pl.Series([UUID(int=int(index)) for index in indices], dtype=pl.Object)
    huge = pl.Series([2**100 + int(index) for index in indices], dtype=pl.Int128)
    for X in (tokens, huge, pl.DataFrame({"token": tokens, "huge": huge, "city": "Oslo"})):
        assert_partition(group_rows(X)[1].codes, indices)


@pytest.mark.parametrize("top", [2**4, 2**14, 2**64])
def test_digests_sort_even_when_they_differ_in_low_bits_alone(top):
    digests = np.random.default_rng(0).integers(top, size=1000, dtype=np.uint64)
    order, ordered = _sort_digests(digests)
    np.testing.assert_array_equal(order, np.argsort(digests, kind="stable"))
    np.testing.assert_array_equal(ordered, np.sort(digests))


def make_mixed_frame(row_count, value_count):
    rng = np.random.default_rng(0)
    values = rng.integers(value_count, size=row_count)
    return pd.DataFrame({"name": values.astype(str), "size": values % 7 / 2}), values


@pytest.mark.parametrize("container", [lambda X: X, pl.from_pandas, pa.table, np.array])
@pytest.mark.parametrize("value_count", [100, 10**9])
def test_keys_read_on_demand_give_the_same_groups(monkeypatch, container, value_count):
    frame, _ = make_mixed_frame(300, value_count)
    expected, expected_membership = group_rows(frame)
    monkeypatch.setattr(groups_module, "MAX_CACHED_KEYS", 0)
    monkeypatch.setattr(groups_module, "BATCH_SIZE", 64)
    groups, membership = group_rows(container(frame))
    assert groups.source_keys is None
    assert_array_equal(membership.codes, expected_membership.codes)
    assert_array_equal(groups.index.find(expected), np.arange(len(expected)))
    assert len(groups[np.zeros(len(groups), bool)].index) == 0


@pytest.mark.parametrize("value_count", [100, 10**9])
def test_unsorted_groups_are_exact_and_searchable(value_count):
    frame, values = make_mixed_frame(300, value_count)
    groups, membership = group_rows(frame, sort=False)
    assert_partition(membership.codes, values)
    assert (groups.table.native is frame) == (value_count == 10**9)
    expected, expected_membership = group_rows(frame)
    assert_array_equal(groups.index.find(expected), groups.argsort())
    assert_array_equal(expected.find(groups)[membership.codes], expected_membership.codes)
    y = np.linspace(0, 1, 300)
    totals = membership.sum_by_group(y)[groups.argsort()]
    assert_array_equal(totals.sum_squares, expected_membership.sum_by_group(y).sum_squares)


@pytest.mark.parametrize("fraction", [0, 0.3, 1])
def test_an_index_subset_finds_only_its_groups(fraction):
    groups, _ = group_rows(make_mixed_frame(3000, 1000)[0])
    mask = np.random.default_rng(0).random(len(groups)) < fraction
    for index in (groups[mask].index, groups.index[mask]):
        pickled = pickle.dumps(index)
        assert len(pickled) < 1000 + 50 * mask.sum()
        found = pickle.loads(pickled).find(groups)
        assert_array_equal(found, np.where(mask, np.cumsum(mask) - 1, -1))
    with pytest.raises(ValueError, match="strictly increasing"):
        groups[np.array([2, 1])]


@pytest.mark.parametrize("sort", [False, True])
@pytest.mark.parametrize("step", [1, 3])
def test_batches_return_each_groups_own_value(monkeypatch, sort, step):
    monkeypatch.setattr(groups_module, "BATCH_SIZE", 16)
    X = np.random.default_rng(0).random(100)
    groups = group_rows(X, sort=sort)[0][np.arange(0, 100, step)]
    assert_array_equal(groups.apply_in_batches(lambda table: table.native), X[groups.rows])
