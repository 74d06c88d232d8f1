"""How often alerts are raised when nothing is wrong, and how often planted faults are found. All simulated.

python -m benchmarks.alerts {slipping,ceiling,harder,keys} [--classes 30] [--first-seed 2000] [--terms NAME ...]
"""

import argparse
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.weekly_quizzes import Term
from ktmodels.data.log import Log
from ktmodels.insights.teaching.alerts import slipping
from ktmodels.insights.teaching.briefing import Briefing
from ktmodels.insights.teaching.classwork import Classwork
from ktmodels.insights.teaching.questions import CHECK_KEY, VERY_HARD, question_table
from ktmodels.models.lens.model import FILTER, Lens, LensSettings

HARDER, LARGE_DROP = 0.8, 2.5  # probits
SLIPPERS = 3
LONG_TERM = 10  # weeks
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


def after_quiz(log: Log, number: int) -> Log:
    taken = log.answers["assessment"].isin([f"Quiz {week + 1}" for week in range(number)])
    return replace(log, answers=log.answers[taken])


def student_alerts(log: Log, model: Lens) -> set[tuple[str, str]]:
    found = Briefing(Classwork.of(log), model).alerts
    return {(student, kind) for student, kind in found[["student", "kind"]].to_numpy() if student}


def newly_flagged(term: Term, seed: int) -> dict[str, float]:
    """The share of students with an alert of a kind that they did not have before the last quiz."""
    log = term.log(seed)
    earlier = after_quiz(log, term.weeks - 1)
    old_model = fitted(earlier)
    known = student_alerts(earlier, old_model)
    return {
        name: len({student for student, _ in student_alerts(log, model) - known}) / term.students
        for name, model in (("before retraining", old_model), ("after retraining", fitted(log)))
    }


def called_slipping(log: Log, weeks: range) -> set[str]:
    """After any of these weeks. Slipping does not read mastery, so retraining can't change it."""
    return {alert.student for week in weeks for alert in slipping(Classwork.of(after_quiz(log, week)))}


def ever_called_slipping(term: Term, seed: int) -> float:
    """The share of students, looking after each of ten weeks in which nobody slips."""
    log = replace(term, weeks=LONG_TERM).log(seed)
    return len(called_slipping(log, range(1, LONG_TERM + 1))) / term.students


def slippers_found(term: Term, seed: int) -> float:
    """After any of the quizzes in which they slip."""
    weeks = range(term.weeks - term.slipping_weeks + 1, term.weeks + 1)
    called = called_slipping(replace(term, slippers=SLIPPERS).log(seed), weeks)
    return len(called & {f"s{number}" for number in range(SLIPPERS)}) / SLIPPERS


def slipping_rates(term: Term, seed: int) -> dict[str, float]:
    lasting = replace(term, weeks=term.weeks + 1, slipping_weeks=2)
    falls = {
        "large": replace(term, drop=LARGE_DROP),
        "large, by its second quiz": replace(lasting, drop=LARGE_DROP),
        "moderate, by its second quiz": lasting,
        "large, in a harder quiz": replace(term, drop=LARGE_DROP, harder=HARDER),
    }
    found = {name: slippers_found(fall, seed) for name, fall in falls.items()}
    return {"ever called, falsely": ever_called_slipping(term, seed)} | found


def ceiling(seeds: range) -> pd.Series:
    """The most large falls that one quiz can show, by the share of students who are ever called falsely."""
    steady = Term(students=100, weeks=LONG_TERM, drop=LARGE_DROP)
    fallen = Term(students=100, slippers=100, drop=LARGE_DROP)
    highest = np.concatenate([steady.ideal_odds(seed)[1:].max(axis=0) for seed in seeds])
    odds = np.concatenate([fallen.ideal_odds(seed)[-1] for seed in seeds])
    return pd.Series(
        {f"{share}%": (odds > np.percentile(highest, 100 - share)).mean() for share in (3, 4, 5, 8, 10, 13)}
    )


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
    parser.add_argument("part", choices=["slipping", "ceiling", "harder", "keys"])
    parser.add_argument("--classes", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--terms", nargs="+", default=list(TERMS), choices=TERMS)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.classes)
    terms = {name: TERMS[name] for name in options.terms}

    match options.part:
        case "slipping":
            report("Students called slipping, and falls found", terms, slipping_rates, seeds)
        case "ceiling":
            print(
                "Large falls found by the ideal rule, in %",
                (100 * ceiling(seeds)).round(1).to_string(),
                sep="\n",
            )
        case "harder":
            harder = {name: replace(term, harder=HARDER) for name, term in terms.items()}
            report("Students newly flagged by a harder quiz", harder, newly_flagged, seeds)
        case "keys":
            terms = {
                "one quiz": Term(weeks=1),
                "six quizzes": Term(),
                "100 students, one quiz": Term(100, weeks=1),
            }
            report("Verdicts on a planted wrong key", terms, key_check, seeds)


if __name__ == "__main__":
    main()
