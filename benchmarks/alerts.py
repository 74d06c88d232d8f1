"""How often alerts are raised when nothing is wrong, and how often planted faults are found. All simulated.

python -m benchmarks.alerts [--classes 30] [--first-seed 2000]
"""

import argparse
from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from benchmarks.weekly_quizzes import Term
from ktmodels.data.log import Log
from ktmodels.insights.teaching.alerts import slipping
from ktmodels.insights.teaching.briefing import Briefing
from ktmodels.insights.teaching.classwork import Classwork
from ktmodels.insights.teaching.questions import CHECK_KEY, VERY_HARD, question_table
from ktmodels.models.lens.model import Lens
from ktmodels.models.lens.settings import FILTER, LensSettings

HARDER, LARGE_DROP = 0.8, 2.5  # probits
SLIPPERS = 3
TERMS = {
    "10 questions": Term(),
    "5 questions": Term(questions=5),
    "15 questions": Term(questions=15),
    "second week": Term(weeks=2),
    "new topics": Term(new_topics=True),
    "partial credit": Term(partial_credit=True),
    "undated, untagged": Term(dated=False, tagged=False),
}


def fitted(log: Log) -> Lens:
    return Lens(LensSettings(predictor=FILTER)).fit(log)


def student_alerts(log: Log, model: Lens) -> set[tuple[str, str]]:
    found = Briefing(Classwork.of(log), model).alerts
    return {(student, kind) for student, kind in found[["student", "kind"]].to_numpy() if student}


def newly_flagged(term: Term, seed: int) -> dict[str, float]:
    """The share of students with an alert of a kind that they did not have before the last quiz."""
    log = term.log(seed)
    earlier = replace(log, answers=log.answers[log.answers["assessment"] != f"Quiz {term.weeks}"])
    old_model = fitted(earlier)
    known = student_alerts(earlier, old_model)
    return {
        name: len({student for student, _ in student_alerts(log, model) - known}) / term.students
        for name, model in (("before retraining", old_model), ("after retraining", fitted(log)))
    }


def slippers_found(term: Term, seed: int) -> float:
    """Slipping does not read mastery, so retraining can't change it."""
    found = slipping(Classwork.of(replace(term, slippers=SLIPPERS).log(seed)))
    return found["student"].isin([f"s{number}" for number in range(SLIPPERS)]).sum() / SLIPPERS


def falls_found(term: Term, seed: int) -> dict[str, float]:
    falls = {
        "large, one quiz": replace(term, drop=LARGE_DROP),
        "moderate, one quiz": term,
        "moderate, two quizzes": replace(term, slipping_weeks=2),
        "large, in a harder quiz": replace(term, drop=LARGE_DROP, harder=HARDER),
    }
    return {
        name: slippers_found(fall, seed) for name, fall in falls.items() if fall.slipping_weeks < fall.weeks
    }


def key_check(term: Term, seed: int) -> dict[str, float]:
    verdicts = question_table(replace(term, wrong_key=True).log(seed)).set_index("question")["verdict"]
    planted = verdicts.pop(f"Quiz {term.weeks} / Q{term.questions}")
    return {
        "check the key": planted == CHECK_KEY,
        "that, or very hard": planted in (CHECK_KEY, VERY_HARD),
        "sound ones flagged": (verdicts == CHECK_KEY).mean(),
    }


def report(title: str, terms: dict[str, Term], measure: Callable[[Term, int], dict], seeds: range) -> None:
    means = {name: pd.DataFrame(measure(term, seed) for seed in seeds).mean() for name, term in terms.items()}
    print(f"{title}, in %", (100 * pd.DataFrame(means).T).round(1).to_string(), sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classes", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=2000)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.classes)

    harder = {name: replace(term, harder=HARDER) for name, term in TERMS.items()}
    report("Students newly flagged by a harder quiz", harder, newly_flagged, seeds)
    report("Planted slippers found", TERMS, falls_found, seeds)
    terms = {"one quiz": Term(weeks=1), "six quizzes": Term(), "100 students, one quiz": Term(100, weeks=1)}
    report("Verdicts on a planted wrong key", terms, key_check, seeds)


if __name__ == "__main__":
    main()
