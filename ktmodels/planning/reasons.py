"""Why a step is in a path, and why a path ends, in a teacher's words."""

from collections.abc import Collection, Mapping

from ktmodels.insights.teaching.answer_counts import ENOUGH_ANSWERS
from ktmodels.models.logistic import sigmoid
from ktmodels.planning.choice import Choice, Scope
from ktmodels.planning.goals import EXCLUDED, TANGLED, TOO_EASY
from ktmodels.planning.learner import Learner
from ktmodels.planning.search import FADED, PINNED, RECOVERY
from ktmodels.wording import listed, out_of, percent, quoted

GOAL, PREREQUISITE, CHECK, REVIEW, PIN = ("goal", "prerequisite", "check", "review", "pinned")
TEACH_FIRST = "Teach this first"
_OBSTACLES = {
    EXCLUDED: "is excluded. Allow one of them again.",
    TOO_EASY: "is too easy for this student to learn from. Add harder questions, or allow any load.",
}


def explain(choice: Choice, learner: Learner, scope: Scope) -> tuple[int, str, str]:
    """Give the concept that `choice` is for, the step's purpose, and its reason in a teacher's words."""
    names, tags = scope.material.curriculum.concepts, scope.material.tags[choice.question]

    def named(concept: int) -> str:
        # An untagged question stands for itself, and its id may be its whole text.
        return "This question" if scope.material.untagged[choice.question] else quoted(names[concept])

    if choice.claim == PINNED:
        return tags[0], PIN, "Pinned: asked as soon as its prerequisites allow."
    if choice.claim == RECOVERY:
        return tags[0], REVIEW, "Review: an easier question on a familiar concept, after a heavy one."
    if choice.claim == FADED:
        faded = next(tag for tag in tags if learner.faded[tag] and tag in {*scope.wanted, *scope.footing})
        return faded, REVIEW, f"Review: {named(faded)} has faded since it was last practised."

    concept = next(tag for tag in tags if tag in scope.wanted)
    name, later = named(concept), scope.wanted[concept]
    role = f"{name} is a goal" if later is None else f"{name} is needed for {quoted(names[later])}"
    purpose = GOAL if later is None else PREREQUISITE
    if learner.unseen[concept]:
        return concept, purpose, f"{role}, and the class has not met it yet."
    if not learner.out_of[concept]:
        return concept, purpose, f"{role}, and this student has no answers on it yet."
    marks = f"marks so far {out_of(learner.marks[concept], learner.out_of[concept])}"
    if learner.logit[concept] < scope.aim.secure:
        mastery = percent(float(sigmoid(learner.logit[concept])))
        return (
            concept,
            purpose,
            f"{role}, and is not {scope.aim.secure_word} yet (mastery {mastery}, {marks}).",
        )
    doubt = (
        "has too few answers to say"
        if learner.answers[concept] < ENOUGH_ANSWERS
        else "was not at its last answer"
    )
    return concept, CHECK, f"Check: {role}. It looks {scope.aim.secure_word}, but {doubt} ({marks})."


def teach_first(too_hard: Collection[str], untaught: Collection[str]) -> list[str]:
    """Say which concepts need teaching: those that are `too_hard` to practise, and those that are `untaught`."""
    causes = (
        (
            too_hard,
            "Even the easiest question on {} is too hard for this student today, so practice alone is unlikely "
            "to help.",
        ),
        (
            untaught,
            "Nobody in this class has met {} yet, so there is no figure, and what builds on that has to wait.",
        ),
    )
    return [
        f"{TEACH_FIRST}: {listed(concepts, most=5)}. {cause.format('it' if len(concepts) == 1 else 'them')}"
        for concepts, cause in causes
        if concepts
    ]


def obstacles(causes: Mapping[str, str | None]) -> list[str]:
    """Say what else keeps concepts from being practised. `causes` has each one's `goals.obstacle`."""
    found = {
        kind: [name for name, cause in causes.items() if cause == kind] for kind in (*_OBSTACLES, TANGLED)
    }
    return [
        deadlock(concepts)
        if kind == TANGLED
        else f"Every question on {listed(concepts, most=5)} {_OBSTACLES[kind]}"
        for kind, concepts in found.items()
        if concepts
    ]


def deadlock(concepts: Collection[str]) -> str:
    """Say why no question on these `concepts` can come first."""
    return (
        f"No question on {listed(concepts, most=5)} can come first: each is also tagged with a concept whose "
        "prerequisites are not ready. Add a question on one of these alone, or review the tags and edges."
    )


def unreached(scope: Scope, goals: Collection[int]) -> list[str]:
    """Say why these `goals` have no step, though they could be practised."""
    names, ancestry = scope.material.curriculum.concepts, scope.material.ancestry
    earlier = {goal: bool(ancestry[goal] & scope.wanted_mask) for goal in goals}
    notes = []
    if waiting := [goal for goal in goals if earlier[goal]]:
        first = names[sorted(ancestry.members(ancestry.before(goals) & scope.wanted_mask))]
        notes.append(
            f"No step is on {listed(names[waiting], most=5)}: {listed(first, most=5)} must come first."
        )
    if rest := [goal for goal in goals if not earlier[goal]]:
        notes.append(f"The path ends before it comes to {listed(names[rest], most=5)}.")
    return notes
