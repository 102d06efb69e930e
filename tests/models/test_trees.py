"""Oblivious trees agree with row-by-row references, and boosting keeps only useful trees."""

import numpy as np
import pytest
from scipy.special import expit

from dfci_lit.inputs.groups import BATCH_SIZE, group_rows
from dfci_lit.models.default_model import fit_default_model
from dfci_lit.models.trees import (
    L2_PENALTY,
    MAX_STEP,
    MAX_THRESHOLDS,
    BinnedColumns,
    fit_tree,
    predict_trees,
)
from dfci_lit.threads import use_threads

pytestmark = pytest.mark.filterwarnings("error")


def draw_columns(rng, row_count):
    return [
        rng.normal(size=row_count),
        np.where(rng.random(row_count) < 0.2, np.nan, rng.normal(size=row_count)),
        rng.integers(4, size=row_count).astype(float),
        1 + np.finfo(float).eps * rng.integers(4, size=row_count),  # midpoints round to a value
        np.full(row_count, np.nan),
        np.ones(row_count),
    ]


@pytest.mark.parametrize("depth", [1, 3, 8])
def test_predictions_match_a_row_by_row_traversal(depth):
    rng = np.random.default_rng(depth)
    columns = draw_columns(rng, 600)
    binned = BinnedColumns.fit(columns)
    fits = [fit_tree(binned, rng.normal(size=600), np.ones(600), depth, 0.5) for _ in range(10)]
    trees, fitted_values = zip(*fits, strict=True)
    expected = np.zeros(600)
    for tree in trees:
        for row in range(600):
            bits = "".join("1" if columns[j][row] > cut else "0" for j, cut in tree.splits)
            expected[row] += tree.leaf_values[int(bits, 2)]
    np.testing.assert_array_equal(predict_trees(trees, columns), expected)
    np.testing.assert_array_equal(sum(fitted_values), expected)


@pytest.mark.parametrize("seed", range(3))
def test_splits_and_leaf_values_match_an_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    columns, gradient, hessian = draw_columns(rng, 150), rng.normal(size=150), rng.random(150)
    binned = BinnedColumns.fit(columns)
    tree, fitted = fit_tree(binned, gradient, hessian, 4, learning_rate=0.5)

    def compute_steps(leaves):
        return (np.bincount(leaves, gradient) / (np.bincount(leaves, hessian) + L2_PENALTY))[leaves]

    leaves = np.zeros(150, int)
    for column_index, threshold in tree.splits:
        max_gain = max(
            gradient @ compute_steps(2 * leaves + (column > cut))
            for column, cuts in zip(columns, binned.thresholds, strict=True)
            for cut in cuts
        )
        leaves = 2 * leaves + (columns[column_index] > threshold)
        assert gradient @ compute_steps(leaves) == pytest.approx(max_gain)
    np.testing.assert_allclose(fitted, 0.5 * compute_steps(leaves))


@pytest.mark.parametrize("distinct_count", [1, 255, 256, 257, 5000])
def test_bins_fit_in_a_byte_and_isolate_a_missing_value(distinct_count):
    binned = BinnedColumns.fit([np.append(np.nan, np.arange(distinct_count))])
    assert len(binned.thresholds[0]) <= MAX_THRESHOLDS
    assert (np.diff(binned.bins[0].astype(int)) >= 0).all()
    assert np.flatnonzero(binned.bins[0] == 0).tolist() == [0]
    assert np.bincount(binned.bins[0]).max() <= distinct_count / MAX_THRESHOLDS + 2


def test_a_leaf_with_a_small_hessian_takes_a_bounded_step():
    binned = BinnedColumns.fit([np.arange(2.0)])
    tree, _ = fit_tree(binned, np.array([-1e6, 1e6]), np.full(2, 1e-9), 1, learning_rate=1)
    assert tree.leaf_values.tolist() == [-MAX_STEP, MAX_STEP]


def fit_interaction(row_count, interaction, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 3))
    y = rng.random(row_count) < expit(X[:, 0] + interaction * X[:, 1] * X[:, 2])
    groups, membership = group_rows(X)
    return fit_default_model(groups, membership.sum_by_group(y, binary=True), rng), groups


def test_trees_are_rarely_kept_for_linear_log_odds():
    # A one-sided test at 1.5 standard errors has a nominal false positive rate of 7%.
    assert (
        np.mean([fit_interaction(2000, 0, seed)[0].trees is not None for seed in range(60)]) < 0.12
    )


def test_a_simple_interaction_takes_few_trees_and_scores_do_not_depend_on_threads():
    model, groups = fit_interaction(2 * BATCH_SIZE + 1, 0.5)
    assert 1 <= len(model.trees.trees) <= 25
    expected = model(groups)
    with use_threads(2):
        np.testing.assert_array_equal(model(groups), expected)
