"""`predict_interval(confidence_level=)` equals a fit at that level, without training."""

import pickle
from itertools import product

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyRegressor

from dfci_lit import ConditionalMeanInterval, WholeRangeWarning
from dfci_lit.estimators import base
from dfci_lit.sharp.options import COVERAGE_MODES, METHODS

SETTINGS = [
    {"method": method, "coverage": coverage}
    for method, coverage in product(METHODS, COVERAGE_MODES)
    if coverage != "conditional" or method in ("auto", "repeats")
] + [
    {"alternative": "less"},
    {"alternative": "greater", "randomized": True},
    {"support": np.arange(320)},
]


def draw_rows(bounds):
    rng = np.random.default_rng(0)
    X = np.append(rng.integers(40, size=3000), np.arange(40, 300))
    y = rng.beta(1 + X % 3, 20)
    return X, y if bounds else rng.random(len(X)) < y


@pytest.mark.parametrize("bounds", [None, (0, 1)])
@pytest.mark.parametrize("settings", SETTINGS, ids=lambda settings: str(settings)[:60])
def test_recalibration_equals_a_fresh_fit(settings, bounds):
    (X, y), keys = draw_rows(bounds), np.arange(320)
    if settings.get("method") == "support":
        settings = settings | {"support": keys}
    model = ConditionalMeanInterval(bounds=bounds, random_state=0, **settings).fit(X, y)
    original = model.predict_interval(keys)
    expected = clone(model).set_params(confidence_level=0.7).fit(X, y).predict_interval(keys)
    assert np.array_equal(model.predict_interval(keys, 0.7), expected, equal_nan=True)
    assert not np.array_equal(original, expected, equal_nan=True)
    assert np.array_equal(model.predict_interval(keys), original, equal_nan=True)


def test_recalibration_does_not_train(monkeypatch):
    X, y = draw_rows((0, 1))
    model = ConditionalMeanInterval(DummyRegressor(), bounds=(0, 1), random_state=0).fit(X, y)
    model = pickle.loads(pickle.dumps(model))
    monkeypatch.delattr(DummyRegressor, "fit")
    assert np.ptp(model.predict_interval([0], 0.99)) > np.ptp(model.predict_interval([0]))


def test_level_is_validated_and_the_whole_range_is_reported():
    model = ConditionalMeanInterval(random_state=0).fit(np.arange(300), np.zeros(300))
    with pytest.raises(ValueError, match="confidence_level must be a number"):
        model.predict_interval([0], confidence_level=95)
    with pytest.warns(WholeRangeWarning, match="too little data"):
        assert model.predict_interval([0], confidence_level=0.9999).tolist() == [[0, 1]]


def test_fit_from_another_version_does_not_load(monkeypatch):
    model = ConditionalMeanInterval(DummyRegressor(), bounds=(0, 1), random_state=0)
    unfitted, fitted = pickle.dumps(model), pickle.dumps(model.fit(*draw_rows((0, 1))))
    monkeypatch.setattr(base, "__version__", "99.0")
    assert pickle.loads(unfitted).bounds == (0, 1)
    with pytest.raises(pickle.UnpicklingError, match="cannot be loaded with 99.0; fit it again"):
        pickle.loads(fitted)
