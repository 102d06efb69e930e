"""Exact miscoverage on small designs, at the worst distribution that a grid search finds.

Each guarantee is also tested on a mutant that lacks one correction, and must fail there.
"""

import inspect
import sys
import types

import numpy as np
import pytest
from scipy.stats import binom, multinomial

from dfci_lit.intervals import is_covered
from dfci_lit.sharp import affine, betting, hinge, inversion, known_support, repeats, score_strata
from dfci_lit.sharp.inversion import Levels, TailSplit, Term
from dfci_lit.sharp.losses import (
    DEGREES,
    bound_estimates,
    compute_min_count,
    estimate_loss,
    make_linear_loss,
    make_quadratic_loss,
)
from dfci_lit.sharp.options import ALTERNATIVES, Options
from dfci_lit.sharp.repeats import SIZE_GRID, TuningParameters
from dfci_lit.sharp.tail_split import estimate_tail_split
from dfci_lit.sharp.tails import plain_interval
from dfci_lit.totals import Totals

UNIFORMS = (np.arange(100) + 0.5) / 100
GRID_ERROR = 0.5 / len(UNIFORMS)


@pytest.fixture
def mutate(monkeypatch):
    def make_mutant(module, old, new):
        source = inspect.getsource(module)
        assert source.count(old) == 1
        mutant = types.ModuleType(module.__name__ + "_mutant")
        mutant.__package__ = module.__package__
        monkeypatch.setitem(sys.modules, mutant.__name__, mutant)
        exec(source.replace(old, new), vars(mutant))
        return mutant

    return make_mutant


def make_totals(count, ones):
    return Totals(np.asarray(count), np.asarray(ones, float), np.asarray(ones, float))


def compute_miscoverage(intervals, means):
    """Return for each mean the fraction of `intervals` that miss it."""
    return 1 - is_covered(means, intervals[:, None]).mean(axis=0)


def find_worst_miscoverage(sizes, means, compute_misses, weights=None, is_held_out=True):
    """Maximize the weighted mean miscoverage over all assignments of `means` to binary groups.

    `compute_misses(totals, m)` returns group m's miscoverage at each of the `means`.
    """
    total, weights = 0, sizes if weights is None else weights
    for m in np.flatnonzero(weights):
        count = np.array(sizes) - is_held_out * (np.arange(len(sizes)) == m)
        misses = np.empty((*(count + 1), len(means)))
        for ones in np.ndindex(*(count + 1)):
            misses[ones] = compute_misses(make_totals(count, ones), m)
        operands = [misses, [*range(len(sizes)), 10 + m]]
        for j, rows in enumerate(count):
            operands += [binom.pmf(np.arange(rows + 1)[:, None], rows, means), [j, 10 + j]]
        output = [10 + j for j in range(len(sizes))]
        total += weights[m] * np.einsum(*operands, output, optimize=True)
    return total.max() / sum(weights)


def find_affine_miscoverage(module, scores, randomized, alternative="two-sided"):
    scores, means = np.array(scores), np.linspace(0, 1, 41)

    def compute_misses(totals, m):
        histogram = module.build_affine_histogram(totals, scores, 1 / 11, alternative)
        rule = score_strata.ScoreRule([], [histogram.calibrate(3, randomized)], alternative)
        uniforms = UNIFORMS if randomized else None
        return compute_miscoverage(rule.predict_interval(np.full(100, scores[m]), uniforms), means)

    return find_worst_miscoverage([6, 3, 1], means, compute_misses)


@pytest.mark.parametrize("alternative", ALTERNATIVES)
@pytest.mark.parametrize("randomized", [False, True])
@pytest.mark.parametrize("scores", [(0.1, 0.1, 0.1), (0, 0.3, 1), (0.95, 0.5, 0.02)])
def test_affine_rule_is_valid_and_tight(scores, randomized, alternative):
    miscoverage = find_affine_miscoverage(affine, scores, randomized, alternative)
    assert miscoverage <= 0.3 + GRID_ERROR
    assert miscoverage > 0.2 or not randomized or alternative != "two-sided"


def test_affine_rule_needs_the_unseen_label(mutate):
    mutant = mutate(affine, "sums.astype(np.float64)", "sums + 1e-9")
    mutant._solve_slopes = lambda losses, roots, budget: (
        budget / roots[:-1] / (losses / roots[:-1]).sum()
    )
    assert find_affine_miscoverage(mutant, (0.1, 0.1, 0.1), True) > 0.35


def find_hinge_miscoverage(module, randomized, alpha=0.4, alternative="two-sided", n=6):
    """Search over the masses of four noiseless kinds of row, and a fifth with Y in {score, 1}."""
    score, values = 0.2, np.array([0.2, 0.3, 0.6, 1.0])
    probabilities = np.linspace(0.1, 0.9, 5)
    means = np.append(values, score + probabilities * (1 - score))
    counts = np.array([count for count in np.ndindex(*[n + 1] * 4) if sum(count) == n])
    misses = []
    for count in counts:
        y = np.repeat(values, count)
        rows = Totals(np.ones(n, int), y, y**2)
        histogram = module.build_hinge_histogram(rows, np.full(n, score), False, alternative)
        rule = histogram.calibrate(alpha * (n + 1), randomized)
        intervals = rule.predict_interval(np.full(100, score), UNIFORMS if randomized else None)
        misses.append(compute_miscoverage(intervals + [-1e-12, 1e-12], means))
    worst = 0
    for masses in np.random.default_rng(0).dirichlet(np.full(5, 0.4), 150):
        for k, probability in enumerate(probabilities):
            distribution = masses[:4] + masses[4] * np.array([1 - probability, 0, 0, probability])
            rates = multinomial.pmf(counts, n, distribution) @ np.array(misses)
            worst = max(worst, masses @ rates[[0, 1, 2, 3, 4 + k]])
    return worst


@pytest.mark.parametrize("alternative", ["two-sided", "less"])
@pytest.mark.parametrize("randomized", [False, True])
def test_hinge_rule_is_valid(randomized, alternative):
    miscoverage = find_hinge_miscoverage(hinge, randomized, alternative=alternative)
    assert 0.15 < miscoverage <= 0.4 + GRID_ERROR


def test_hinge_rule_needs_the_largest_residual(mutate):
    mutant = mutate(hinge, "np.maximum(largest - self.knee, 0)", "0")
    assert find_hinge_miscoverage(mutant, True, alpha=0.2) > 0.22


@pytest.mark.parametrize("seed", range(10))
def test_score_strata_bracket_the_strata_of_the_design(seed, monkeypatch):
    """Step (b) of the theorem: the design's stratum lies between the budget and the losses."""
    monkeypatch.setattr(score_strata, "TOP_FRACTIONS", (0.5, 0.2))
    monkeypatch.setattr(score_strata, "MIN_STRATUM_ROWS", 2)
    scores = np.random.default_rng(seed).integers(1, 5 + 3 * seed, 21) / 100
    design_strata = ((scores > scores[:, None]).sum(axis=1)[:, None] < [10, 4]).sum(axis=1)
    for row, stratum in enumerate(design_strata):
        totals = make_totals(np.ones(20, int), np.ones(20))
        summary = score_strata.summarize_scores(totals, np.delete(scores, row), "affine", Options())
        assert (scores[row] >= summary.cuts).sum() == stratum
        other_count = (design_strata == stratum).sum() - 1
        assert (
            summary.row_counts[stratum] <= other_count <= summary.histograms[stratum].losses.sum()
        )


def find_top_score_miscoverage(coverage):
    """Two of eight fitted rows have the top score."""
    scores, means = np.array([0.001, 0.01]), np.linspace(0, 1, 21)

    def compute_misses(totals, m):
        options = Options(coverage=coverage, randomized=True)
        rule = score_strata.summarize_scores(totals, scores, "affine", options).calibrate(0.4)
        return compute_miscoverage(rule.predict_interval(np.full(100, scores[m]), UNIFORMS), means)

    return find_worst_miscoverage([9, 3], means, compute_misses, [0, 1], is_held_out=False)


def test_top_score_stratum_is_covered_only_under_stratified_coverage(monkeypatch):
    monkeypatch.setattr(score_strata, "TOP_FRACTIONS", (0.25,))
    monkeypatch.setattr(score_strata, "MIN_STRATUM_ROWS", 2)
    assert find_top_score_miscoverage("stratified") <= 0.4 < find_top_score_miscoverage("marginal")


def evaluate_term(term, means):
    """Return B times the loss, for each group (rows) and each of the `means` (columns)."""
    center, power, a, b = (field[:, None] for field in vars(term.loss).values())
    weights = means**a * (1 - means) ** b / np.exp(term.loss.log_peak)[:, None]
    return term.coefficient[:, None] * np.abs(means - center) ** power * weights


def find_mean_level(module, sizes, parameters, coverage, scores=(0.2, 0.5, 0.9), **options):
    """Return the worst mean of min(level, 1), which bounds the miscoverage, at alpha = 0.3."""
    scores, means = np.array(scores), np.linspace(0, 1, 21)

    def compute_misses(totals, m):
        constant, term = module.compute_test_levels(
            totals, scores, 0.3, parameters, Options(coverage=coverage), np.full(3, 2)
        )
        return np.minimum(constant[m] + evaluate_term(term, means)[m], 1)

    return find_worst_miscoverage(sizes, means, compute_misses, **options)


ONES = np.ones(len(SIZE_GRID))
PARAMETERS = {
    "quadratic": TuningParameters(0.01 * ONES, 0 * ONES),
    "half constant": TuningParameters(0.5 * ONES, 0 * ONES),
    "varying fraction": TuningParameters(np.minimum(SIZE_GRID / 6, 1), 0 * ONES),
    "redescending": TuningParameters(0.01 * ONES, 9 * ONES),
    "divided pool": TuningParameters(0.01 * ONES, 0 * ONES, pool_edges=(4,)),
    "linear": TuningParameters(0.01 * ONES, 0 * ONES, 0.01),
}


@pytest.mark.parametrize("name", PARAMETERS)
def test_mean_level_at_new_rows_is_at_most_alpha(name):
    assert 0.2 < find_mean_level(repeats, [6, 3, 2], PARAMETERS[name], "marginal") <= 0.3


@pytest.mark.parametrize("name", PARAMETERS)
@pytest.mark.parametrize("weights", [[10, 2, 2], [1, 0, 0], [0, 1, 1]], ids=str)
def test_mean_level_at_fitted_rows_and_in_size_strata_is_at_most_alpha(name, weights):
    options = {"weights": weights, "is_held_out": False}
    assert (
        find_mean_level(repeats, [10, 2, 2], PARAMETERS[name], "stratified", **options)
        <= 0.3 + 1e-12
    )


def test_marginal_coverage_does_not_protect_small_groups():
    options = {"weights": [0, 1, 1], "is_held_out": False}
    assert (
        find_mean_level(repeats, [10, 2, 2], PARAMETERS["quadratic"], "marginal", **options) > 0.5
    )


def test_mean_level_needs_the_betting_bound(monkeypatch):
    monkeypatch.setattr(
        repeats, "integrate_betting_wealth", lambda costs, *_: 1 / max(costs.sum(), 0.1)
    )
    assert find_mean_level(repeats, [3, 3, 2], PARAMETERS["half constant"], "marginal") > 0.33


def test_mean_level_needs_to_deduct_the_constant_fraction(mutate):
    mutant = mutate(
        repeats, "free_rows = size * current.free_fraction[at]", "free_rows = 1.0 * size"
    )
    assert find_mean_level(mutant, [3, 3, 2], PARAMETERS["half constant"], "marginal") > 0.33


def find_excess_miscoverage(module, seed, alternative="two-sided", randomized=False):
    """Return the largest ratio of exact miscoverage to the level, for one random level function."""
    rng = np.random.default_rng(seed)
    count, draws = int(rng.choice([1, 2, 5, 12, 30, 100])), 40 if randomized else 1
    ones = np.repeat(np.arange(count + 1), draws)
    fill, score = np.ones(len(ones)), rng.beta(0.7, 0.7)
    terms = []
    for _ in range(seed % 3):
        center = fill * np.clip(score + 0.05 * rng.normal(), 0, 1)
        degree = DEGREES[max(np.count_nonzero(compute_min_count(DEGREES) <= count) - 1, 0)]
        loss = make_quadratic_loss(center, np.full(len(ones), degree * (rng.random() < 0.7)))
        loss = make_linear_loss(center) if rng.random() < 0.15 else loss
        terms.append(Term(fill * 10 ** rng.uniform(-1, 2), loss))
    constant = rng.choice([0.001, 0.1, 0.3]) if terms else 0.1
    split = TailSplit(
        steepness=fill * 10 ** rng.uniform(-1, 2), center=fill * score + 0.05 * rng.normal()
    )
    uniforms = np.tile((np.arange(draws) + 0.5) / draws, count + 1) if randomized else None
    intervals = module.invert_tests(
        make_totals(np.full(len(ones), count), ones),
        Levels(fill * constant, split, tuple(terms)),
        Options(alternative=alternative),
        uniforms,
    )
    means = np.unique(
        np.clip(np.append(intervals[::draws] - 1e-9, intervals[::draws] + 1e-9), 0, 1)
    )
    masses = binom.pmf(ones[:, None], count, means) / draws
    miscoverage = np.sum(masses * ~is_covered(means, intervals[:, None]), axis=0)
    levels = constant + sum(evaluate_term(term, means)[0] for term in terms)
    return (miscoverage / (levels + randomized / draws)).max()


@pytest.mark.parametrize("randomized", [False, True])
@pytest.mark.parametrize("alternative", ALTERNATIVES)
def test_inversion_misses_at_most_the_level(alternative, randomized):
    ratios = [
        find_excess_miscoverage(inversion, seed, alternative, randomized)
        for seed in range(20 if randomized else 90)
    ]
    assert 0.8 < max(ratios) <= 1 + 1e-9


def test_unspent_level_must_stop_at_the_critical_count(mutate):
    mutant = mutate(inversion, "    low[at] = valid\n", "")
    assert any(find_excess_miscoverage(mutant, seed) > 1.01 for seed in range(300))


def test_redescending_loss_must_be_truncated(mutate):
    """The search may stop at any rejected point, so the test must reject every later point too."""
    points, scores = np.linspace(0.3, 0.999, 700), np.full(700, 0.3)
    totals, p_values = make_totals(np.full(700, 100), np.full(700, 85)), binom.cdf(85, 100, points)
    term = Term(np.full(700, 1e3), make_quadratic_loss(scores, np.full(700, 32)))
    last_accepted = points[p_values > 1e-3 + evaluate_term(term, points)[0]].max()
    mutant = mutate(inversion, "    if not has_weights:\n", "    if True:\n")
    for module, expected in [(inversion, True), (mutant, False)]:
        with np.errstate(over="ignore", invalid="ignore"):  # as in the search, for the slopes
            levels = 1e-3 + module._make_term_curve(term, totals, float)(slice(None), points)[0]
        assert (points[p_values <= levels].min() > last_accepted) == expected
    levels = Levels(np.full(700, 2e-3), TailSplit(scores, 0 * scores), (term,))
    upper = inversion.invert_tests(totals, levels, Options(randomized=True), np.ones(700))[:, 1]
    assert (upper > last_accepted).all()


def find_conditional_miscoverage(estimate_split):
    scores, means = np.array([0.3, 0.6]), np.linspace(0, 1, 101)

    def compute_misses(totals, m):
        levels = Levels(np.full(2, 0.2), estimate_split(totals, scores, True))
        return compute_miscoverage(
            inversion.invert_tests(totals, levels, Options())[m, None], means
        )

    return find_worst_miscoverage([12, 4], means, compute_misses, [1, 0], is_held_out=False)


def test_conditional_coverage_needs_a_split_without_the_own_outcomes():
    def use_own_mean(totals, scores, binary):
        return TailSplit(totals.mean, np.full(2, 50.0))

    assert 0.19 < find_conditional_miscoverage(estimate_tail_split) <= 0.2
    assert find_conditional_miscoverage(use_own_mean) > 0.22


@pytest.mark.parametrize("degree", DEGREES[1:])
def test_loss_estimate_is_unbiased_and_bounded(degree):
    rng = np.random.default_rng(degree)
    for count in int(compute_min_count(degree)) + np.array([0, 1, 200]):
        for score in (0.0, 1.0, *rng.random(3)):
            loss = make_quadratic_loss(np.full(count + 1, score), np.full(count + 1, degree))
            ones, mean = np.arange(count + 1), rng.random(1)
            estimates = estimate_loss(make_totals(np.full(count + 1, count), ones), loss)
            expected = evaluate_term(Term(np.ones(count + 1), loss), mean)[0, 0]
            assert binom.pmf(ones, count, mean) @ estimates == pytest.approx(expected, abs=1e-12)
            assert (estimates <= bound_estimates(loss) * (1 + 1e-9)).all()


@pytest.mark.parametrize("seed", range(20))
def test_betting_table_is_below_the_exact_integral(seed):
    rng = np.random.default_rng(seed)
    max_costs = rng.lognormal(size=rng.integers(1, 30))
    costs = max_costs * rng.uniform(-2 + seed % 2, 1, len(max_costs)) / (1 + 30 * (seed % 3 == 0))
    max_bets = betting.compute_max_bet(max_costs)
    integrals = betting.integrate_betting_wealth(costs, max_costs, max_costs)
    for m, max_bet in enumerate(max_bets):
        bets = np.linspace(0, max_bet, 4001)
        factors = np.delete(1 - np.minimum(bets[:, None], max_bets) * costs, m, axis=1)
        exact = np.trapezoid(factors.prod(axis=1), bets)
        assert 0.5 * exact * (seed % 2) <= integrals[m] <= exact * (1 + 1e-6)


def test_betting_integral_reaches_each_max_bet_when_all_costs_are_zero():
    max_costs = np.geomspace(1e-4, 1e4, 50)
    integrals = betting.integrate_betting_wealth(np.zeros(50), max_costs, max_costs)
    assert integrals == pytest.approx(betting.compute_max_bet(max_costs), rel=1e-12)


def test_betting_table_keeps_small_costs_beside_a_huge_one():
    costs, max_costs = np.append(1e9, np.tile([0.1, -0.1], 500)), np.append(2e9, np.ones(1000))
    max_bets = betting.compute_max_bet(max_costs)
    bets = np.linspace(0, max_bets[1], 4001)
    factors = np.delete(1 - np.minimum(bets[:, None], max_bets) * costs, 1, axis=1)
    exact = np.trapezoid(factors.prod(axis=1), bets)
    assert 0.9 * exact <= betting.integrate_betting_wealth(costs, max_costs, max_costs)[1] <= exact


def find_support_miscoverage(module, alpha=0.5, n=36):
    """The list has two values: one with Y = 0, and one with a binary Y."""
    means, masses = np.linspace(0, 1, 51), np.linspace(0.3, 1, 36)
    misses = np.zeros((n + 1, len(means)))
    for rows in range(n + 1):
        for ones in range(rows + 1):
            totals = make_totals([rows, n - rows], [ones, 0])
            statistic = module.compute_pair_statistic(totals, np.zeros(2))
            radius = module.compute_support_radius(*statistic, n, 2, alpha)
            misses[rows] += binom.pmf(ones, rows, means) * (means > radius)
    return (masses[:, None] * (binom.pmf(np.arange(n + 1), n, masses[:, None]) @ misses)).max()


def test_known_support_is_valid_only_with_its_factor_of_alpha(mutate):
    mutant = mutate(known_support, "psi(alpha / size, n)", "psi(1, n)")
    assert find_support_miscoverage(known_support) <= 0.5 < 0.55 < find_support_miscoverage(mutant)


@pytest.mark.parametrize("randomized", [False, True])
def test_each_bound_is_rejected_and_close_to_the_root(randomized):
    rng, size = np.random.default_rng(1), 3000
    count = np.round(10 ** rng.uniform(0, 7, size)).astype(int)
    scores, ones = rng.beta(0.3, 0.3, size), rng.binomial(count, rng.beta(0.3, 0.3, size))
    constant = rng.choice([1e-12, 0.01, 0.1], size)
    coefficient = 10 ** rng.uniform(-2, 7, size) * (rng.random(size) < 0.8)
    uniforms = rng.random(size) if randomized else None
    term = Term(coefficient, make_quadratic_loss(scores, np.zeros(size, int)))
    levels = Levels(constant, TailSplit(scores, 0 * scores), (term,))
    options = Options(alternative="less")
    upper = inversion.invert_tests(make_totals(count, ones), levels, options, uniforms)[:, 1]

    def compute_margin(s):
        p = binom.cdf(ones, count, s) - (1 - uniforms if randomized else 0) * binom.pmf(
            ones, count, s
        )
        return constant + coefficient * np.maximum(s - scores, 0) ** 2 - p

    assert (compute_margin(upper) >= -1e-8)[upper < 1].all()
    inside = upper - 0.02 * (np.sqrt(0.25 / count) + 1 / count)
    assert (compute_margin(inside) <= 1e-15)[inside > 0].all()


@pytest.mark.parametrize("rows", [10**4, 10**9, 10**10, 10**12])
@pytest.mark.parametrize("events", [0, 1, 999, 1000])
def test_plain_interval_is_clopper_pearson_at_large_counts(rows, events):
    intervals = plain_interval(make_totals([rows] * 2, [events, rows - events]), 0.1, binary=True)
    for lower, upper in (intervals[0], 1 - intervals[1, ::-1]):
        assert 0.048 < binom.cdf(events, rows, upper) < 0.05001
        assert lower == 0 if events == 0 else 0.045 < binom.sf(events - 1, rows, lower) < 0.05001
