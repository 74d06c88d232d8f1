"""Maps of what a model holds before each answer, beside a twin's with the opposite setting of load.

One is Figure 3 of LT-MKT's paper, of all that the prediction layer reads. The other is of the student's state alone.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from ktmodels.data.cognitive_load import HIGH
from ktmodels.data.log import Log, some_students
from ktmodels.insights.research.maps import ANSWER_COLUMNS, LEAST_POINTS, MOST_POINTS, lay_out, shuffled_rows
from ktmodels.insights.research.runs import held_out_students, model_with, noting_device, whose_answers
from ktmodels.models.abilities.states import StatesUnderLoad
from ktmodels.models.contract import Model
from ktmodels.progress import Progress, Step, silent, stage
from ktmodels.training.run import Run

OWN, TWIN = "load_map", "load_twin"
BEFORE_PREDICTION, STATE = LAYERS = ("before prediction", "state")
WITH_LOAD, WITHOUT_LOAD = "With load", "Without load"
_MOST_ANSWERS = 100_000
_LEAST_STUDENTS = 3
_IDLE_UNIT = 1e-4
_VALIDATION_ONE_IN, _LEAST_TO_VALIDATE = 8, 40
_CLUSTER_COUNTS = range(5, 9)  # Fewer only part the strong from the weak.

# A cluster's mean must be this many standard deviations from everyone's to be worth a mention.
_MARKED = 0.3
_MOST_OF = 0.6
_DOING = {-1: "Struggling", 0: "Doing about as usual", 1: "Doing well"}
_TRAITS = {
    "step": ("early in the course", "late in the course", "answer {:.0f} on average"),
    "difficulty": ("easier questions", "harder questions", "difficulty level {:.0f}"),
    "switches": ("few domain switches", "many domain switches", "{:.1f} lately"),
    "coverage": ("questions within one domain", "questions across domains", "{:.1f} domains each"),
}


def state_map(
    run: Run,
    log: Log,
    *,
    before_prediction: bool = False,
    quick: bool = False,
    held_out: Iterable[str] | None = None,
) -> dict[str, pd.DataFrame]:
    """Lay out in two dimensions the state that `run` holds of the students of `log` just before their answers.

    With `before_prediction` it is the paper's Figure 3: all that the prediction layer reads, which includes the
    load factors. It trains a twin with the opposite setting of load, and maps both by UMAP. A `quick` map is of the
    run alone, by PCA. `held_out` are the students to map, by default those whom `train` held out. With too few of
    them, everyone is mapped, as the table `basis` says. `points` has a row for each map and sampled answer, and
    `separation` says how well each map parts the load groups.
    """
    model = model_with(run, StatesUnderLoad, "student states to map")
    students, layer = held_out_students(run, log, held_out), BEFORE_PREDICTION if before_prediction else STATE
    own = analyse(model, log, students, silent, [layer], quick=quick)
    return side_by_side(own, {} if quick else analyse_twin(model, log, students, silent, [layer]), layer)


def analyse(
    model: StatesUnderLoad,
    log: Log,
    held_out: Sequence[str],
    progress: Progress,
    layers: Sequence[str] = LAYERS,
    *,
    quick: bool = False,
) -> dict[str, pd.DataFrame]:
    """Map the run itself at these `layers`, as a job stores it."""
    mapped, is_held_out = _mapped(log, held_out)
    tables = _maps(model, model, mapped, layers, progress, quick=quick)
    answers = tables["points"].drop_duplicates(["student", "step"])
    basis = {"held_out": is_held_out, "students": answers["student"].nunique(), "answers": len(answers)}
    return tables | {"basis": pd.DataFrame([basis | {"reads_load": model.reads_load}])}


def analyse_twin(
    model: StatesUnderLoad,
    log: Log,
    held_out: Sequence[str],
    progress: Progress,
    layers: Sequence[str] = LAYERS,
) -> dict[str, pd.DataFrame]:
    """Train the twin of `model` without the students on its map, if they are held out, and map the same answers."""
    from ktmodels.training.trainer import fit_soundly  # Browsing must not pay for the trainer's imports.

    mapped, _ = _mapped(log, held_out)
    students = log.students.difference(held_out, sort=False)
    # A run from elsewhere leaves its twin no students of this log but those on the map.
    students = students if len(students) else log.students
    validation = students[::_VALIDATION_ONE_IN] if len(students) >= _LEAST_TO_VALIDATE else students[:0]
    twin = model.twin(reads_load=not model.reads_load)
    assert isinstance(twin, Model)
    training, asked = log.of_students(students.difference(validation, sort=False)), twin.device
    fit_soundly(
        twin, training, log.of_students(validation) if len(validation) else None, stage(progress, 0, 0.8)
    )
    tables = _maps(twin, model, mapped, layers, stage(progress, 0.8, 1), quick=False)
    if twin.device != asked:
        tables |= noting_device(f"The twin: {twin.notes[-1]}")
    return tables | {
        "twin": pd.DataFrame(
            [{"students": len(students), "saw_mapped": students.isin(mapped.students).any()}]
        )
    }


def side_by_side(
    own: Mapping[str, pd.DataFrame], twin: Mapping[str, pd.DataFrame], layer: str
) -> dict[str, pd.DataFrame]:
    """Join the maps of one `layer` from a run's `own` tables and its `twin`'s, which may still be empty.

    The run's clusters colour both, so that a colour means the same answers on each.
    """

    def joined(name: str) -> pd.DataFrame:
        table = pd.concat([tables[name] for tables in (own, twin) if tables])
        return table[table["layer"] == layer].sort_values("map", kind="stable", ignore_index=True)

    points = joined("points").drop(columns="layer")
    clusters = points.groupby(["student", "step"])["cluster"].transform("max")
    return {**twin, **own, "points": points.assign(cluster=clusters), "separation": joined("separation")}


def verdict(scores: pd.DataFrame) -> str:
    """Compare the two maps in a sentence, from their `scores`, the table `separation`. Overlap is no difference."""
    with_load, without = (scores.set_index("map").loc[name] for name in (WITH_LOAD, WITHOUT_LOAD))
    lead = int(with_load["low"] > without["high"]) - int(with_load["high"] < without["low"])
    how = {1: "better than", 0: "about as well as", -1: "less well than"}[lead]
    return (
        f"With load, the map separates the load groups {how} without: "
        f"{with_load['agreement']:.0%} against {without['agreement']:.0%}, "
        f"where chance gives {with_load['chance']:.0%} and a perfect map 100%."
    )


def basis_sentence(tables: Mapping[str, pd.DataFrame]) -> str:
    """Say whose answers the maps with these `tables` show, and which of the models was trained for them."""
    reads_load = tables["basis"]["reads_load"].item()
    own, other = (WITH_LOAD, WITHOUT_LOAD) if reads_load else (WITHOUT_LOAD, WITH_LOAD)
    sentence = f"The points are {whose_answers(tables)} “{own}” is this run."
    if "twin" not in tables:
        return sentence
    twin = tables["twin"].iloc[0]
    return (
        f"{sentence} “{other}” is a twin that was newly trained for this comparison, on {twin['students']:,} "
        f"students, {'including' if twin['saw_mapped'] else 'without'} those on the map. It has the run's seed and "
        f"settings, {'but no load factors and no success rates' if reads_load else 'and the load factors too'}."
    )


def cluster_profiles(points: pd.DataFrame) -> pd.DataFrame:
    """Describe each cluster of a map's `points` in `cluster, answers, students, right, high_load, profile`."""
    answers = points.drop_duplicates(["student", "step"])
    rows = [
        {
            "cluster": cluster,
            "answers": len(members),
            "students": members["student"].nunique(),
            "right": members["correct"].mean(),
            "high_load": (members["group"] == HIGH).mean(),
            "profile": _profile(members, answers),
        }
        for cluster, members in answers.groupby("cluster")
    ]
    return pd.DataFrame(rows)


def _mapped(log: Log, held_out: Sequence[str]) -> tuple[Log, bool]:
    unseen = log.of_students(held_out)
    enough = len(unseen.students) >= _LEAST_STUDENTS and len(unseen.answers) >= LEAST_POINTS
    return some_students(unseen if enough else log, _MOST_ANSWERS), enough


def _maps(
    model: StatesUnderLoad,
    original: StatesUnderLoad,
    log: Log,
    layers: Sequence[str],
    progress: Progress,
    *,
    quick: bool,
) -> dict[str, pd.DataFrame]:
    """The load groups are those of the `original` run, and only its own points get clusters."""
    answers = original.load_index(log)[ANSWER_COLUMNS]
    rows = shuffled_rows(answers)[:MOST_POINTS]
    maps = []
    for place, layer in enumerate(layers):
        progress(Step(place / len(layers), "Laying out the map"))
        vectors = model.states(log)[rows] if layer == STATE else _evened(model.representations(log)[rows])
        shown = answers.iloc[rows].assign(cluster=_clusters(vectors) if model is original else 0)
        laid_out = lay_out(shown, vectors, WITH_LOAD if model.reads_load else WITHOUT_LOAD, quick=quick)
        maps.append([table.assign(layer=layer) for table in laid_out])
    points, separation = (pd.concat(tables, ignore_index=True) for tables in zip(*maps, strict=True))
    return {"points": points, "separation": separation.assign(is_twin=model is not original)}


def _evened(vectors: np.ndarray) -> np.ndarray:
    """The next layer's weights undo any unit's scale, so it must not decide how far apart points are."""
    return (vectors - vectors.mean(0)) / vectors.std(0).clip(_IDLE_UNIT)


def _clusters(states: np.ndarray) -> np.ndarray:
    """By k-means on the states, not on the map, with the k of the best silhouette. The largest is 1."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    distinct = len(np.unique(states.round(4), axis=0))
    tried = [KMeans(k, n_init=2, random_state=0).fit_predict(states) for k in _CLUSTER_COUNTS if k < distinct]
    labels = max(tried, key=lambda found: silhouette_score(states, found), default=np.zeros(len(states), int))
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels] + 1


def _profile(members: pd.DataFrame, everyone: pd.DataFrame) -> str:
    right, usual = members["correct"].mean(), everyone["correct"].mean()
    doing = _DOING[_lean(members, everyone, "correct", _MARKED / 2)]  # Single results vary widely.
    phrases = [f"{doing} ({right:.0%} right, against {usual:.0%} overall)"]
    domains = members["domain"].value_counts(normalize=True)
    if everyone["domain"].nunique() > 1 and domains.iloc[0] >= _MOST_OF and domains.index[0]:
        phrases.append(f"mostly {domains.index[0]} ({domains.iloc[0]:.0%})")
    for column, (below, above, figure) in _TRAITS.items():
        if lean := _lean(members, everyone, column, _MARKED):
            phrases.append(f"{below if lean < 0 else above} ({figure.format(members[column].mean())})")
    return "; ".join(phrases) + "."


def _lean(members: pd.DataFrame, everyone: pd.DataFrame, column: str, least: float) -> int:
    gap, margin = members[column].mean() - everyone[column].mean(), least * everyone[column].std()
    return int(gap > margin) - int(gap < -margin)
