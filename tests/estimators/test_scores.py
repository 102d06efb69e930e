"""`score_intervals` on data as people hold it. Its coverage is tested with the sharp methods."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from dfci_lit import WholeRangeWarning, score_intervals

pytestmark = pytest.mark.filterwarnings("error")
RNG = np.random.default_rng(0)
SCORES = np.append(RNG.beta(1, 19, 2000), [0, 1])
Y = RNG.random(len(SCORES)) < SCORES
CLEAN = score_intervals(SCORES, Y.astype(int), SCORES)


@pytest.mark.parametrize("labels", [("no", "yes"), (-1, 1), (1, 2), (False, True), (0.0, 1.0)])
def test_any_two_labels(labels):
    np.testing.assert_array_equal(score_intervals(SCORES, np.take(labels, Y), SCORES), CLEAN)


@pytest.mark.parametrize(
    "wrap",
    [list, pl.Series, pa.array, lambda v: pd.Series(v, index=np.arange(len(v))[::-1])],
    ids=["list", "polars", "pyarrow", "pandas"],
)
def test_any_container(wrap):
    np.testing.assert_array_equal(score_intervals(wrap(SCORES), wrap(Y), wrap(SCORES)), CLEAN)


def test_float32_and_scores_just_outside_the_range():
    scores = np.append(SCORES[:-2], [-1e-7, 1 + 1e-6]).astype(np.float32)
    np.testing.assert_allclose(score_intervals(scores, Y, scores), CLEAN, atol=0.01)
    assert (CLEAN[:, 0] <= SCORES).all() and (SCORES <= CLEAN[:, 1]).all()
    assert np.diff(CLEAN).mean() < 0.5


@pytest.mark.parametrize("bounds", [None, (0, 1)])
def test_a_seed_fixes_the_draws_and_each_row_has_its_own(bounds):
    options = dict(randomized=True, random_state=1, bounds=bounds)
    batch = score_intervals(SCORES, Y, SCORES, **options)
    np.testing.assert_array_equal(score_intervals(SCORES, Y, SCORES[:8], **options), batch[:8])
    assert len(np.unique(score_intervals(SCORES, Y, SCORES[[7] * 20], **options), axis=0)) > 5
    assert score_intervals(SCORES, Y, [], **options).shape == (0, 2)


def test_bounds_only_change_the_units():
    fraction = np.clip(np.random.default_rng(1).normal(SCORES, 0.02), 0, 1)
    unit = score_intervals(SCORES, fraction, SCORES, bounds=(0, 1))
    stars = score_intervals(1 + 4 * SCORES, 1 + 4 * fraction, 1 + 4 * SCORES, bounds=(1, 5))
    np.testing.assert_allclose(stars, 1 + 4 * unit)
    assert np.diff(unit).mean() < 0.1


@pytest.mark.parametrize("n, level", [(1, 0.9), (5, 0.9), (2000, 1 - 1e-12)])
def test_too_little_data_gives_the_whole_range_and_one_warning(n, level):
    with pytest.warns(WholeRangeWarning) as caught:
        intervals = score_intervals(SCORES[:n], Y[:n], [0.1], confidence_level=level)
    assert len(caught) == 1 and intervals.tolist() == [[0, 1]]


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"scores": np.append(SCORES[:-1], np.nan)}, "scores must be finite, got NaN at row 2001"),
        ({"new_scores": [0.1, np.inf]}, "new_scores must be finite, got inf at row 1"),
        ({"scores": np.column_stack([1 - SCORES, SCORES])}, "scores must be a single column"),
        ({"scores": SCORES[:5]}, "scores and y have inconsistent lengths: 5 and 2002"),
        ({"new_scores": 100 * SCORES}, r"new_scores must be on the scale of y, \[0, 1\]"),
        ({"new_scores": [1.5]}, "new_scores must be on the scale of y"),
        ({"new_scores": np.log(SCORES[:9])}, "new_scores must be on the scale of y"),
        ({"scores": 100 * SCORES}, "^scores must be on the scale of y"),
        ({"new_scores": 0.1}, "new_scores must"),
        ({"y": SCORES}, "bounds"),
        ({"y": 2 * Y, "bounds": (0, 1)}, r"within \[0, 1\]"),
        ({"confidence_level": 90}, "confidence_level"),
        ({"randomized": "no"}, "True or False"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        score_intervals(**{"scores": SCORES, "y": Y, "new_scores": SCORES} | changes)


@pytest.mark.parametrize("bounds", [None, (0, 1)])
@pytest.mark.parametrize(("alternative", "side"), [("less", 1), ("greater", 0)])
def test_one_sided_bound_is_no_looser(alternative, side, bounds):
    rng = np.random.default_rng(1)
    scores = rng.beta(0.05, 0.05, 5000)
    y = rng.random(5000) < scores if bounds is None else rng.normal(scores, 0.02).clip(0, 1)
    both, single = (
        score_intervals(scores, y, scores, bounds=bounds, alternative=name)
        for name in ("two-sided", alternative)
    )
    gains = (both - single)[:, side] * (2 * side - 1)
    assert (single[:, 1 - side] == 1 - side).all()
    assert gains.min() >= -1e-12 and gains.mean() > 0
