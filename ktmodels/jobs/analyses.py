"""Working out a slow analysis of a run, and storing its tables."""

from pkgutil import resolve_name
from typing import NamedTuple

from ktmodels.models.abilities.attention import AttendsToEdges
from ktmodels.models.abilities.gates import WeighsModalities
from ktmodels.models.abilities.load import EstimatesLoad
from ktmodels.models.abilities.states import StatesUnderLoad
from ktmodels.progress import Progress, silent
from ktmodels.store.courses import course_with_key
from ktmodels.store.logs import read_course
from ktmodels.store.results import save_results
from ktmodels.store.runs import StoredRun, open_run
from ktmodels.store.students import read_students
from ktmodels.store.workspace import Workspace


class Analysis(NamedTuple):
    """`code` names a function `(model, log, held_out: list[str], progress) -> dict[str, DataFrame]`.

    Students are known to it by their keys only, and a table names them in a column called `student`. It is
    made in the background for each run that `follows` this ability, once someone has trained or loaded that
    run on a page, and for the sample's runs. With None, it is made only when a page asks for it.
    """

    code: str
    follows: type | None


# In the order in which they are made.
ANALYSES = {
    "cases": Analysis("ktmodels.insights.research.cases:analyse", AttendsToEdges),
    "load_preview": Analysis("ktmodels.insights.research.load_map:preview", None),
    "load_map": Analysis("ktmodels.insights.research.load_map:analyse", StatesUnderLoad),
    "gates": Analysis("ktmodels.insights.research.gates:analyse", WeighsModalities),
    "load_estimate": Analysis("ktmodels.insights.research.load_estimate:analyse", EstimatesLoad),
}


def analyses_after(run: StoredRun) -> list[str]:
    """The keys of ANALYSES that are made in the background for this `run`."""
    return [name for name, each in ANALYSES.items() if each.follows and run.offers(each.follows)]


def analyse(workspace: Workspace, run: StoredRun, analysis: str, progress: Progress = silent) -> None:
    """Work out this `analysis`, a key of ANALYSES, of the `run` on its course's present answers, and store it."""
    with workspace.reading() as db:
        course = course_with_key(db, run.course)
        keys = read_students(db, run.course).set_index("student")["key"]
        log = read_course(workspace, db, run.course).relabelled(keys)
    held_out = log.students.difference(run.seen_students, sort=False).tolist()
    tables = resolve_name(ANALYSES[analysis].code)(open_run(workspace, run).model, log, held_out, progress)
    save_results(workspace, course, run, analysis, tables)
