import pandas as pd
import pytest
import torch

from ktmodels.errors import UserError
from ktmodels.insights.research import load_map, maps
from ktmodels.insights.research.load_map import cluster_profiles
from ktmodels.models.lt_mkt.model import LTMKT
from ktmodels.progress import silent
from ktmodels.training.checks.courses import course
from tests.models.lt_mkt.runs import TRAINING, VALIDATION, fitted

EVERYONE = course(30)


@pytest.fixture
def fits(monkeypatch):
    """Who each twin learns from. PCA stands in for UMAP, which compiles for a minute."""
    monkeypatch.setattr(maps, "_umap", maps._pca)
    fitted()
    seen, fit = [], LTMKT.fit

    def noting(model, log, validation, progress):
        seen.append((model.reads_load, set(log.students)))
        return fit(model, log, validation, progress)

    monkeypatch.setattr(LTMKT, "fit", noting)
    return seen


def test_both_maps_show_the_same_held_out_answers(fits):
    given = fitted(), EVERYONE, EVERYONE.students.difference(TRAINING.students).tolist(), silent
    own, twin = load_map.analyse(*given), load_map.analyse_twin(*given)
    assert fits == [(False, set(TRAINING.students))]
    for layer in load_map.LAYERS:
        tables = load_map.side_by_side(own, twin, layer)
        assert tables["separation"]["map"].tolist() == [load_map.WITH_LOAD, load_map.WITHOUT_LOAD]
        first, second = (
            points.drop(columns=["map", "x", "y"]).reset_index(drop=True)
            for _, points in tables["points"].groupby("map")
        )
        pd.testing.assert_frame_equal(first, second)
        assert set(first["student"]) == set(given[2])
        assert cluster_profiles(tables["points"])["answers"].sum() == len(first)
    assert "about as well as" in load_map.verdict(tables["separation"])
    words = load_map.basis_sentence(tables)
    assert "6 students whom this run was not trained on. “With load” is this run." in words
    assert (
        "“Without load” is a twin that was newly trained for this comparison, on 24 students, without"
        in words
    )


def test_a_run_that_holds_nobody_out_is_mapped_itself_and_says_so(fits):
    own = load_map.analyse(fitted(), TRAINING, [], silent, [load_map.STATE])
    assert not fits
    words = load_map.basis_sentence(load_map.side_by_side(own, {}, load_map.STATE))
    assert "training students included" in words
    assert "twin" not in words


def test_the_prediction_layer_reads_the_representation():
    model = fitted(success_rates=False)
    logits = model.network.head(torch.tensor(model.representations(VALIDATION)))
    assert logits[:, 0].sigmoid().detach().numpy() == pytest.approx(model.predict(VALIDATION), abs=1e-5)


def test_a_tiny_course_is_refused():
    with pytest.raises(UserError, match="too small"):
        load_map.analyse(fitted(), course(1), [], silent)


def test_a_profile_names_what_sets_a_cluster_apart():
    points = pd.DataFrame(
        {"student": list("abcd"), "cluster": [1, 1, 2, 2], "correct": [0, 0, 1, 1], "switches": [9, 9, 1, 1]}
    ).assign(domain=["Physics", "Physics", "Physics", "Code"], step=1, difficulty=5, coverage=1, group="low")
    assert cluster_profiles(points)["profile"].tolist() == [
        "Struggling (0% right, against 50% overall); mostly Physics (100%); "
        "many domain switches (9.0 lately).",
        "Doing well (100% right, against 50% overall); few domain switches (1.0 lately).",
    ]
