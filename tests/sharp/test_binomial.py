"""The series bound on a binomial tail, against exact rational sums and against scipy."""

from fractions import Fraction
from math import comb

import numpy as np
import pytest
from scipy.stats import binom

from dfci_lit.sharp import binomial
from dfci_lit.sharp.binomial import make_approximate_tail, make_binomial_tail
from dfci_lit.totals import Totals, map_counts


def draw_cases(seed, size, max_exponent):
    """Return counts, successes and means, with the successes up to far in either tail."""
    rng = np.random.default_rng(seed)
    count = np.round(10 ** rng.uniform(0, max_exponent, size)).astype(int)
    means = 1 / (1 + np.exp(rng.normal(size=size) * rng.choice([1, 4, 12], size)))
    means = means.clip(1e-15, 1 - 1e-15)
    deviations = rng.normal(size=size) * rng.choice([1, 5], size)
    ones = np.round(count * means + deviations * np.sqrt(count * means * (1 - means) + 1))
    return count, ones.clip(0, count), means


def evaluate_tail(count, ones, means, uniforms=None):
    with np.errstate(all="ignore"):
        return make_binomial_tail(Totals(count, ones, ones), uniforms)(slice(None), means)


@pytest.mark.parametrize("randomized", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_tail_is_a_tight_upper_bound(seed, randomized):
    count, ones, means = draw_cases(seed, 50_000, 5)
    uniforms = np.random.default_rng(seed).random(len(count)).round(2) if randomized else None
    weights = 1 if uniforms is None else uniforms
    expected = binom.cdf(ones - 1, count, means) + weights * binom.pmf(ones, count, means)
    is_normal = expected > 1e-200
    ratios = evaluate_tail(count, ones, means, uniforms)[0][is_normal] / expected[is_normal]
    # scipy receives 1 - s, so its own value has this error where s is tiny.
    errors = 1e-9 + (1e-15 * count)[is_normal]
    assert (ratios >= 1 - errors).all() and ratios.max() < 1.003
    assert (ratios > 1 + 1e-6).mean() > 0.5, "most cases must take the series"


def test_series_exceeds_the_rational_sum(monkeypatch):
    monkeypatch.setattr(binomial, "MIN_SERIES_GROUPS", 1)
    count, ones, means = draw_cases(3, 150, 2.3)
    for n, k, s, p in zip(count, ones, means, evaluate_tail(count, ones, means)[0], strict=True):
        n, s = int(n), Fraction(s)
        expected = sum(comb(n, j) * s**j * (1 - s) ** (n - j) for j in range(int(k) + 1))
        assert p >= float(expected) * (1 - 1e-12) or expected < 1e-200


def test_slope_is_the_derivative():
    count, ones = np.full(5, 40), np.array([0.0, 3, 10, 20, 39])
    means, uniforms = (ones + 1) / 42, np.linspace(0, 1, 5)
    for draws in (None, uniforms):
        (before, slope), (after, _) = (
            evaluate_tail(count, ones, means + shift, draws) for shift in (0, 1e-7)
        )
        assert (before - after) / 1e-7 == pytest.approx(slope, rel=1e-4, abs=1e-6)


def test_approximation_is_close_where_both_counts_are_large():
    count, ones, means = draw_cases(4, 20_000, 6)
    tail = make_approximate_tail(Totals(count, ones, ones), None)
    with np.errstate(all="ignore"):
        errors = tail(slice(None), means.astype(np.float32))[0] - binom.cdf(ones, count, means)
    is_large = (np.minimum(ones, count - ones) >= 20) & (means < 0.99)
    assert np.abs(errors[is_large]).max() < 0.002


@pytest.mark.parametrize("size", [0, 1, 1000])
def test_map_counts_equals_the_function(size):
    count = np.random.default_rng(size).zipf(1.3, size).clip(max=10**12) - 1
    assert np.array_equal(map_counts(np.sqrt, count), np.sqrt(count))
