import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from benchmarks.public_data import load
from ktmodels.models.logistic import fit_logistic
from ktmodels.training.trainer import train


def test_the_weights_are_scikit_learns():
    random = np.random.default_rng(0)
    design = random.normal(size=(300, 4)) * [1, 10, 0.1, 1]
    target = (design[:, 0] + random.logistic(size=300) > 0).astype(float)
    peer = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-8).fit(design, target)
    assert_allclose(fit_logistic(design, target, 2.0), peer.coef_[0], atol=1e-3)


def test_it_matches_the_reference_on_real_data(public_data):
    run = train(load(public_data, "forget-se"), "best-lr", device="cpu")
    assert run.report.scores["auc"] == pytest.approx(0.7397, abs=0.003)
