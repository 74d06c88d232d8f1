"""The clusters of a map of student states, in plain words."""

import pandas as pd

from ktmodels.data.load import HIGH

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


def cluster_profiles(points: pd.DataFrame) -> pd.DataFrame:
    """`cluster, answers, students, right, high_load, profile`, from the points of one or both maps."""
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


def chosen_answers(points: pd.DataFrame, rows: list[int]) -> pd.DataFrame:
    """The answers behind these rows of `points`, each once, by student and step."""
    chosen = points.iloc[rows].drop(columns=["map", "x", "y"]).drop_duplicates(["student", "step"])
    return chosen.sort_values(["student", "step"], ignore_index=True)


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
