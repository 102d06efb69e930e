"""One random table gives the same intervals through every engine, or an error naming a column."""

import datetime as dt
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from dfci_lit import group_totals
from tests.estimator_cases import ESTIMATORS

DAY = dt.datetime(2024, 3, 31)
TEXTS = ["", "a", "a\0", "A", "1", "é", "e\u0301", "a string of more than twelve bytes"]
KEY_TYPES = [
    ([True, False], pa.bool_()),
    ([-128, 0, 127], pa.int8()),
    ([0, 2**53, 2**53 + 1, -(2**63)], pa.int64()),
    ([0, 2**64 - 1, 2**64 - 2], pa.uint64()),
    ([0.1, 0.5, 3.0], pa.float32()),
    ([0.1, 0.0, -0.0, np.nan, np.inf], pa.float64()),
    ([Decimal("0.10"), Decimal("0.25"), Decimal(7)], pa.decimal128(9, 2)),
    (TEXTS, pa.string()),
    (TEXTS, pa.large_string()),
    (TEXTS, pa.dictionary(pa.int32(), pa.string())),
    ([b"", b"a", b"\xff"], pa.binary()),
    ([DAY.date(), dt.date(1969, 12, 31)], pa.date32()),
    ([DAY, DAY + dt.timedelta(microseconds=1)], pa.timestamp("us")),
    ([pd.Timestamp(tick) for tick in (0, 1, 1000)], pa.timestamp("ns")),
    ([DAY, DAY + dt.timedelta(hours=1)], pa.timestamp("us", "Europe/Paris")),
    ([dt.timedelta(0), dt.timedelta(days=40, seconds=1)], pa.duration("us")),
    ([dt.time(9), dt.time(17, 30)], pa.time64("us")),
]
NAMES = ["age.group", "two words", 'say "x"', "`tick`", "select", "*", "^a.*$", "key_1", "größe"]
ENGINES = {
    "pyarrow": lambda table: table,
    "pandas": lambda table: table.to_pandas(integer_object_nulls=True),
    "pandas on arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
    "polars lazy": lambda table: pl.from_arrow(table).lazy(),
    "duckdb": duckdb.from_arrow,
}


def draw_keys(rng, row_count=3000):
    """Return one or two key columns of random types and names, in several chunks."""
    columns = {}
    for name in rng.choice(NAMES, rng.integers(1, 3), replace=False).tolist():
        values, dtype = KEY_TYPES[rng.integers(len(KEY_TYPES))]
        values = [*values, None] if rng.random() < 0.5 else values
        chunks = np.array_split(rng.integers(len(values), size=row_count), rng.integers(1, 4))
        columns[name] = pa.chunked_array(
            [pa.array([values[index] for index in chunk], dtype) for chunk in chunks]
        )
    return pa.table(columns)


@pytest.mark.filterwarnings("ignore::dfci_lit.WholeRangeWarning")
@pytest.mark.parametrize("seed", range(45))
def test_every_engine_gives_the_same_intervals(seed):
    rng, make = np.random.default_rng(seed), ESTIMATORS[seed % 3]
    keys = draw_keys(rng)
    y = rng.random(len(keys)) < 0.1
    rows = keys.append_column("is.bad", [np.where(y, "bad", "good")])
    reference = make().fit(keys, y)
    expected = reference.predict_interval(keys)
    for engine, convert in ENGINES.items():
        totals = group_totals(convert(rows), keys.column_names, "is.bad", positive="bad")
        fitted = make().fit_totals(totals)
        assert fitted.n_groups_ == reference.n_groups_, engine
        assert_array_equal(fitted.predict_interval(keys), expected, engine)
        assert_array_equal(fitted.predict(totals), reference.predict(totals), engine)
        if engine not in ("polars lazy", "duckdb"):
            assert_array_equal(reference.predict_interval(convert(keys)), expected, engine)
    # These exports can round a key, so they may instead raise an error that names its column.
    for exported in (keys.to_pandas(), duckdb.from_arrow(keys).df()):
        try:
            assert_array_equal(reference.predict_interval(exported), expected)
        except ValueError as error:
            assert any(f"Column {name!r}" in str(error) for name in keys.column_names)


def test_nested_pyarrow_key_is_named():
    with pytest.raises(TypeError, match=r"nested columns \['tags'\]"):
        group_totals(pa.table({"tags": [[1], [2]], "y": [0, 1]}), "tags", "y")


@pytest.mark.parametrize("dtype", [pa.string(), pa.large_string()], ids=str)
def test_arrow_string_keys_keep_their_type(dtype):
    rows = pa.table({"y": [1, 0, 1, 1], "shop": pa.array(["a", None, "a", None], dtype)})
    totals = group_totals(rows, "shop", "y").sort_by("shop")
    assert totals["shop"].type == dtype
    assert totals.select(["shop", "sum"]).to_pydict() == {"shop": ["a", None], "sum": [2, 1]}
