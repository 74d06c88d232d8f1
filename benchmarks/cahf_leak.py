"""What a leak adds to the AUC on the simulated sample course. It uses boosted trees, none of the models.

python -m benchmarks.cahf_leak
"""

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from ktmodels.data.form import AFFECT_COLUMNS, NUMBER_COLUMNS
from ktmodels.data.simulator import SimulationSettings, simulate
from ktmodels.training.splits import plan_splits


def main() -> None:
    simulation = simulate(SimulationSettings())
    log = simulation.log
    answers, test = log.answers, plan_splits(log, seed=0).final.scored
    student, signals = answers["student"], answers[answers.columns.intersection(NUMBER_COLUMNS)]
    honest = _earlier(answers)
    whole_history = signals[list(AFFECT_COLUMNS)].groupby(student).transform("mean")
    updated = answers["correct"].groupby(student).expanding().mean().droplevel(0).rename("updated")
    # The step that the estimate takes is what an attention layer can read from two neighbours.
    own_result = pd.concat([updated, updated.groupby(student).diff().rename("change")], axis=1)
    repeated = answers.merge(log.tags, on="question")
    cases = {
        "earlier answers only": (answers, honest),
        "and affect averaged over the whole history": (answers, honest.join(whole_history)),
        "and the answer's own signals": (answers, honest.join(signals)),
        "and a running accuracy that includes the answer": (answers, honest.join(own_result)),
        "earlier rows only, with a row for each concept": (repeated, _earlier(repeated)),
    }
    scored = answers[student.isin(test)]
    truth = roc_auc_score(scored["correct"], simulation.answers.loc[scored.index, "chance"])
    print(f"{truth:.4f}  the simulator's true chances")
    for name, (rows, features) in cases.items():
        print(f"{_auc(rows, features, test):.4f}  {name}", flush=True)


def _earlier(answers: pd.DataFrame) -> pd.DataFrame:
    """The row before, and running accuracy up to it."""
    student, correct = answers["student"], answers["correct"].astype(float)
    before = answers[answers.columns.intersection([*NUMBER_COLUMNS, "correct"])].groupby(student).shift()
    count = answers.groupby("student").cumcount()
    return before.add_prefix("previous_").assign(
        answered=count,
        accuracy=(correct.groupby(student).cumsum() - correct) / count,
        same_question=answers["question"].groupby(student).shift() == answers["question"],
    )


def _auc(answers: pd.DataFrame, features: pd.DataFrame, test: tuple[str, ...]) -> float:
    held_out, correct = answers["student"].isin(test), answers["correct"]
    rates, questions = TargetEncoder(cv=KFold(shuffle=True, random_state=0)), answers[["question"]]
    training = features[~held_out].assign(rate=rates.fit_transform(questions[~held_out], correct[~held_out]))
    trees = HistGradientBoostingClassifier(random_state=0).fit(training, correct[~held_out])
    chance = trees.predict_proba(features[held_out].assign(rate=rates.transform(questions[held_out])))[:, 1]
    return roc_auc_score(correct[held_out], chance)


if __name__ == "__main__":
    main()
