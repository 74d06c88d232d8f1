"""Kinds of load: answers mapped and clustered by what made them demanding, with a plain name for each cluster.

No model is needed. An answer's result is not among the traits, so that each kind's success rate can be reported.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ktmodels.data.cognitive_load import FACTORS, LoadIndex, domains_of
from ktmodels.data.log import Log, some_students
from ktmodels.data.signals import SignalScale
from ktmodels.errors import UserError
from ktmodels.insights.research.maps import ANSWER_COLUMNS, MOST_POINTS, lay_out, shuffled_rows
from ktmodels.insights.research.relative_load import fit_index
from ktmodels.insights.research.runs import model_with
from ktmodels.insights.teaching.certainty import share_range
from ktmodels.models.abilities.load import EstimatesLoad
from ktmodels.models.metrics import LEAST_STUDENTS_TO_RESAMPLE
from ktmodels.progress import Progress, Step, silent
from ktmodels.training.run import Run
from ktmodels.wording import counted

PLAIN, WITH_ESTIMATE = "load_kinds", "load_kinds_with_estimate"
MAP = "Kinds of load"
REFITS = 10
# Mean Jaccard overlaps with the refits' clusters.
STABLE, LOOSE = 0.75, 0.6

_MOST_ANSWERS, _MOST_CLUSTERED = 300_000, 10_000
_COUNTS = range(7, 1, -1)
_TRIAL_REFITS, _STARTS = 5, 8
_LEAST_SHARE = 0.02
_LEAST_RECORDED = 0.1
_LEAST_ANSWERS_OF_A_QUESTION = 10
# In standard deviations. The blur keeps equal answers from landing on one spot of the map.
_FURTHEST, _MARKED, _BLUR = 3.0, 0.5, 0.2
_MOST_OF = 2 / 3


class Trait(NamedTuple):
    """`above` and `below` are its part in the name of a kind that has much or little of it."""

    label: str
    columns: tuple[str, ...]
    above: str
    below: str = ""


TRAITS = {
    "difficulty": Trait("difficulty", ("difficulty",), "hard", "easy"),
    "coverage": Trait("coverage", ("coverage",), "across domains"),
    "switches": Trait("switches of domain", ("switches",), "after switching", "after few switches"),
    "time": Trait("time taken", ("seconds",), "answered slowly", "answered quickly"),
    "hints": Trait("hints", ("hints",), "with hints"),
    "attempts": Trait("attempts", ("attempts",), "with retries"),
    "strain": Trait("confusion or frustration", ("confused", "frustrated"), "with signs of strain"),
    "boredom": Trait("boredom", ("bored",), "with signs of boredom"),
    "estimate": Trait("estimated load", ("estimate",), "estimated as heavier", "estimated as lighter"),
}
_IN_A_NAME = list(dict.fromkeys(["coverage", "time", *TRAITS]))
_RECORDED = [column for name, trait in TRAITS.items() if name not in FACTORS for column in trait.columns]


def load_kinds(log: Log, run: Run | None = None, *, quick: bool = False) -> dict[str, pd.DataFrame]:
    """Cluster and map the answers of `log` by their `TRAITS`. A `run` of dkt-cle adds its estimate of load.

    `kinds` has each cluster's name, share, success rate and stability, and its mean standard score on each trait.
    `students` has each student's answers of each kind. `points` and `separation` are the map, by UMAP or, if
    `quick`, by PCA. `traits` and `basis` say what went in.
    """
    model = None if run is None else model_with(run, EstimatesLoad, "estimate of load")
    return _tables(log, fit_index(log), model, silent, quick=quick)


def analyse(model: object, log: Log, held_out: Sequence[str], progress: Progress) -> dict[str, pd.DataFrame]:
    """Make the tables of `load_kinds`, as a job stores them. Of the `model`, only an estimate of load is read."""
    index = LoadIndex.fit(log.of_students(log.students.difference(held_out, sort=False)))
    return _tables(log, index, model if isinstance(model, EstimatesLoad) else None, progress, quick=False)


def tagging_of(log: Log) -> str:
    """Digest what the kinds take from the curriculum of `log`, so that a stored map is known to be out of date."""
    return str(pd.util.hash_pandas_object(domains_of(log).sort_index()).sum())


def _tables(
    whole: Log, index: LoadIndex, model: EstimatesLoad | None, progress: Progress, *, quick: bool
) -> dict[str, pd.DataFrame]:
    progress(Step(0.05, "Reading the answers"))
    log = some_students(whole, _MOST_ANSWERS)
    answers = index.table(log)[ANSWER_COLUMNS]
    recorded = log.answers.reindex(columns=_RECORDED).astype(float)
    rows, values = shuffled_rows(answers.join(recorded)), answers[list(FACTORS)].join(recorded)
    values["difficulty"] = _fair_difficulty(answers, whole)
    if model:
        values["estimate"] = model.load(log)["load"]
    answers, values = (table.iloc[rows].reset_index(drop=True) for table in (answers, values))
    scores, traits = _standard_scores(values)
    # The median, since a mean of 0.4 hints would make a cluster of the answers that lack them.
    vectors = scores.fillna(scores.median()).to_numpy()

    progress(Step(0.2, "Finding kinds of load"))
    labels, stability = _clusters(vectors, scores, pd.factorize(answers["student"])[0])
    order = np.argsort(-answers["correct"].groupby(labels).mean().to_numpy(), kind="stable")
    answers = answers.assign(cluster=np.argsort(order)[labels] + 1)
    names = kind_names(scores, answers["cluster"])
    kinds = (
        _success(answers).assign(stability=stability[order]).join(scores.groupby(answers["cluster"]).mean())
    )
    kinds.insert(0, "name", names)

    progress(Step(0.5, "Laying out the map"))
    shown = answers.assign(kind=answers["cluster"].map(names)).head(MOST_POINTS)
    blur = np.random.default_rng(0).normal(0, _BLUR, (len(shown), max(vectors.shape[1], 2)))
    blur[:, : vectors.shape[1]] += vectors[: len(shown)]
    points, separation = lay_out(shown, blur, MAP, quick=quick)
    basis = {"answers": len(answers), "students": len(log.students), "sampled": log is not whole}
    return {
        "points": points,
        "separation": separation,
        "kinds": kinds.reset_index(),
        "students": _time_in_kinds(answers.assign(seconds=values["seconds"])),
        "traits": traits,
        "basis": pd.DataFrame([basis | {"tagging": tagging_of(whole)}]),
    }


def _fair_difficulty(answers: pd.DataFrame, log: Log) -> pd.Series:
    """The level of a question with few answers would be their own results, so it takes its concept's mean."""
    level, question = answers["difficulty"].astype(float), answers["question"]
    by_concept = level.groupby(question.map(log.tags.groupby("question")["concept"].first()))
    usual = by_concept.transform("mean").where(by_concept.transform("size") >= _LEAST_ANSWERS_OF_A_QUESTION)
    is_common = question.map(log.answers["question"].value_counts()) >= _LEAST_ANSWERS_OF_A_QUESTION
    return level.where(is_common, usual).fillna(level.mean())


def _standard_scores(values: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A column for each trait that varies and is recorded often enough, and the table `traits`."""
    scale = SignalScale.fit(values, values.columns)
    found, present = scale.of(values)
    columns = pd.DataFrame(np.where(present, found, np.nan), columns=list(scale.columns))
    scores = pd.DataFrame(
        {name: columns.reindex(columns=list(trait.columns)).mean(axis=1) for name, trait in TRAITS.items()}
    ).astype(float)
    recorded = pd.Series(
        {name: values[list(each.columns)].notna().any(axis=1).mean() for name, each in TRAITS.items()}
    )
    used = (recorded >= _LEAST_RECORDED) & (scores.std() > 1e-6)
    if not used.any():
        raise UserError(
            "These answers don't differ in difficulty, switches or anything else that was recorded, so they "
            "have no kinds of load. Import more answers, or give the concepts domains."
        )
    scores = scores.loc[:, used]
    traits = pd.DataFrame({"recorded": recorded, "used": used}).rename_axis("trait").reset_index()
    return ((scores - scores.mean()) / scores.std()).clip(-_FURTHEST, _FURTHEST), traits


def _clusters(
    vectors: np.ndarray, scores: pd.DataFrame, students: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each answer's cluster by k-means, and each cluster's stability.

    k is the largest whose clusters are all stable, sizeable and differently named, or else the nearest to that.
    """
    from sklearn.cluster import KMeans

    some, whose = vectors[:_MOST_CLUSTERED], students[:_MOST_CLUSTERED]
    distinct = len(np.unique(some, axis=0))
    tried = []
    for count in (count for count in _COUNTS if count <= max(distinct, _COUNTS[-1])):
        means = KMeans(count, n_init=_STARTS, random_state=0).fit(some)
        labels = means.predict(vectors)
        if count > _COUNTS[-1] and (
            np.bincount(labels).min() < _LEAST_SHARE * len(labels)
            or kind_names(scores, pd.Series(labels)).duplicated().any()
        ):
            continue
        least = _stability(some, whose, means.labels_, range(1, 1 + _TRIAL_REFITS)).min()
        tried.append((least, labels))
        if least >= STABLE:
            break
    labels = max(tried, key=lambda each: each[0])[1]
    # Other seeds than those that chose k, which would flatter it.
    seeds = range(1 + _TRIAL_REFITS, 1 + _TRIAL_REFITS + REFITS)
    return labels, _stability(some, whose, labels[: len(some)], seeds)


def _stability(vectors: np.ndarray, students: np.ndarray, labels: np.ndarray, seeds: range) -> np.ndarray:
    """Each cluster's mean Jaccard overlap with its best match, when each seed redraws the students and the starts."""
    from sklearn.cluster import KMeans
    from sklearn.metrics.cluster import contingency_matrix

    overlaps = []
    for seed in seeds:
        count = students.max() + 1
        weights = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count))[students]
        again = KMeans(labels.max() + 1, n_init=_STARTS, random_state=seed).fit(
            vectors, sample_weight=weights
        )
        both = contingency_matrix(labels, again.labels_)
        overlaps.append((both / (both.sum(0) + both.sum(1, keepdims=True) - both)).max(1))
    return np.mean(overlaps, axis=0)


def kind_names(scores: pd.DataFrame, clusters: pd.Series) -> pd.Series:
    """Name each of the `clusters` by the traits on which its standard `scores` stand out most.

    A trait is named only if two in three of the cluster's answers that record it lie on that side of the mean.
    A name has two traits, or three where two would not tell it from another.
    """
    means = scores.groupby(clusters).mean()
    sides = np.sign(scores).groupby(clusters).mean()
    marked = means.where((means.abs() >= _MARKED) & (sides * np.sign(means) >= 2 * _MOST_OF - 1))

    def name(row: pd.Series, most: int) -> str:
        words = {
            trait: TRAITS[trait].above if mean > 0 else TRAITS[trait].below
            for trait, mean in row.dropna().sort_values(key=abs, ascending=False).items()
        }
        # The estimate sums up the others, so it says least about why.
        first = sorted(filter(words.get, words), key=lambda trait: trait == "estimate")[:most]
        return _phrase({trait: words[trait] for trait in _IN_A_NAME if trait in first})

    short, long = (marked.apply(name, axis=1, most=most) for most in (2, 3))
    return short.mask(short.duplicated(keep=False), long)


def _phrase(words: dict[str, str]) -> str:
    if not words:
        return "Ordinary questions"
    parts = [words.pop("difficulty", ""), "questions"]
    for phrase in words.values():
        follows_with = phrase.startswith("with ") and parts[-1].startswith(("with ", "and "))
        parts.append(f"and {phrase.removeprefix('with ')}" if follows_with else phrase)
    return " ".join(parts).strip().capitalize()


def _success(answers: pd.DataFrame) -> pd.DataFrame:
    """By cluster. The 95% interval is Wilson's, on as many answers as the spread between students makes them worth."""
    each = answers.groupby(["cluster", "student"], sort=False)["correct"].agg(["sum", "size"]).astype(float)
    by_cluster = each.groupby("cluster")
    count, students = by_cluster["size"].sum(), by_cluster.size()
    right = by_cluster["sum"].sum() / count
    residuals = each["sum"] - each["size"].mul(right, level="cluster")
    variance = (residuals**2).groupby("cluster").sum() / count**2 * students / (students - 1)
    worth = (right * (1 - right) / variance).fillna(students).clip(upper=count)
    pull = special.stdtrit(students - 1, 0.975) ** 2 / worth
    centre = (right + pull / 2) / (1 + pull)
    margin = (np.sqrt(pull * right * (1 - right) + pull**2 / 4) / (1 + pull)).where(
        students >= LEAST_STUDENTS_TO_RESAMPLE
    )
    return pd.DataFrame(
        {
            "answers": count.astype(int),
            "share": count / count.sum(),
            "students": students,
            "right": right,
            "low": (centre - margin).clip(0, right),
            "high": (centre + margin).clip(right, 1),
        }
    )


def _time_in_kinds(answers: pd.DataFrame) -> pd.DataFrame:
    grouped = answers.groupby(["student", "cluster"])
    table = pd.DataFrame(
        {
            "answers": grouped.size(),
            "right": grouped["correct"].mean(),
            "minutes": grouped["seconds"].sum(min_count=1) / 60,
        }
    )
    return table.assign(all_answers=table["answers"].groupby("student").transform("sum")).reset_index()


def students_most_in(students: pd.DataFrame, cluster: int) -> pd.DataFrame:
    """Rank the table `students` by the `share` of each one's answers that are of this `cluster`.

    The order is by the low end of the share's range, so that two answers out of two don't come first.
    """
    own = students[students["cluster"] == cluster].drop(columns="cluster")
    share = own["answers"] / own["all_answers"]
    ranked = own.assign(share=share, least=share_range(share, own["all_answers"])[0])
    return ranked.sort_values(["least", "student"], ascending=[False, True], ignore_index=True).drop(
        columns="least"
    )


def steadiness(stability: float) -> str:
    """Put a kind's `stability` into a word."""
    return "stable" if stability >= STABLE else "loose" if stability >= LOOSE else "unstable"


def inputs_sentence(tables: Mapping[str, pd.DataFrame], estimator: str = "the model") -> str:
    """Say what went into the map with these `tables`, and which `estimator` gave the estimate if there is one."""
    traits = tables["traits"]
    labels = {name: trait.label for name, trait in TRAITS.items()} | {
        "estimate": f"{estimator}'s estimate of load"
    }
    used = [labels[name] for name in traits.loc[traits["used"], "trait"]]
    if len(used) == 1:
        return f"These answers differ only in {used[0]}, so the kinds are bands of it, and a band's shape is noise."
    return f"Answers are laid out by {_joined(used)}."


def basis_sentence(tables: Mapping[str, pd.DataFrame]) -> str:
    """Say on which answers the map with these `tables` rests, and what they lack."""
    basis, traits = tables["basis"].iloc[0], tables["traits"].set_index("trait").drop("estimate")
    size = f"{counted(basis['answers'], 'answer')} of {counted(basis['students'], 'student')}"
    sentences = [f"The kinds rest on {size}{', drawn at random' * bool(basis['sampled'])}."]
    if basis["answers"] > MOST_POINTS:
        sentences.append(f"The map shows {MOST_POINTS:,} of them.")
    unused, seldom = ~traits["used"], traits["recorded"] < _LEAST_RECORDED
    for opening, chosen in (
        ("Left out, as seldom or never recorded", unused & seldom),
        ("Left out, as not telling answers apart", unused & ~seldom),
    ):
        if chosen.any():
            sentences.append(f"{opening}: {_joined([TRAITS[name].label for name in traits.index[chosen]])}.")
    gaps = traits.loc[traits["used"] & (traits["recorded"] < 0.95), "recorded"]
    if len(gaps):
        shares = _joined([f"{TRAITS[name].label} ({1 - share:.0%})" for name, share in gaps.items()])
        sentences.append(f"Missing on some answers, and then taken as typical: {shares}.")
    return " ".join(sentences)


def _joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
