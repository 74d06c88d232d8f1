"""How the three maps of load agree with the simulator's planted load, and what kinds of load real logs have.

python -m benchmarks.load_maps --seeds 0 1
python -m benchmarks.load_maps --data ../shared/data dbe-kt22 statics algebra05
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.public_data import load
from ktmodels import train
from ktmodels.data.log import Log
from ktmodels.data.simulator import SimulationSettings, simulate
from ktmodels.insights.research import load_map
from ktmodels.insights.research.load_kinds import inputs_sentence, load_kinds
from ktmodels.insights.research.maps import separation
from ktmodels.insights.research.runs import held_out_students, model_with
from ktmodels.locations import SAMPLE_FOLDER
from ktmodels.models.abilities.states import StatesUnderLoad
from ktmodels.progress import silent

_SHUFFLES = 200
_KIND_COLUMNS = ["name", "share", "right", "low", "high", "stability"]


def simulated(seed: int) -> tuple[Log, pd.Series]:
    """The log, and the planted load by student and step. Seed 0 is the sample, as its files have it."""
    if seed:
        course = simulate(SimulationSettings(seed=seed))
        log, truth = course.log, course.answers
    else:
        log = load(SAMPLE_FOLDER.parent, SAMPLE_FOLDER.name)
        truth = pd.read_csv(SAMPLE_FOLDER / "truth" / "answers.csv.gz", dtype={"student": "str"})
    steps = truth.groupby("student").cumcount().rename("step") + 1
    return log, truth.set_index(["student", steps])["load"].rename("planted")


def explained(planted: np.ndarray, clusters: np.ndarray) -> float:
    """The share of the planted load's variance that lies between the clusters."""
    return float(pd.Series(planted).groupby(clusters).transform("mean").var() / planted.var(ddof=1))


def agreement(points: pd.DataFrame) -> dict[str, float]:
    """`points` have their `planted` load. Chance is the 95th percentile over shuffles of the clusters."""
    planted, clusters = points["planted"].to_numpy(), points["cluster"].to_numpy()
    random = np.random.default_rng(0)
    shuffled = [explained(planted, random.permutation(clusters)) for _ in range(_SHUFFLES)]
    thirds, students = pd.qcut(planted, 3, labels=False), pd.factorize(points["student"])[0]
    near = separation(points[["x", "y"]].to_numpy(), thirds, students)
    return {
        "clusters": len(set(clusters)),
        "explained": explained(planted, clusters),
        "by_chance": float(np.quantile(shuffled, 0.95)),
        "by_load_groups": explained(planted, points["group"].to_numpy()),
        **{f"thirds_{name}": value for name, value in near.items()},
    }


def all_maps(log: Log) -> Iterator[tuple[str, dict[str, pd.DataFrame]]]:
    yield "kinds", load_kinds(log)
    yield "kinds with the estimate", load_kinds(log, train(log, "dkt-cle"))
    run = train(log, "lt-mkt", settings={"text": False})
    given = model_with(run, StatesUnderLoad, "states"), log, held_out_students(run, log), silent
    own, twin = load_map.analyse(*given), load_map.analyse_twin(*given)
    for layer in load_map.LAYERS:
        yield layer, load_map.side_by_side(own, twin, layer)
    with patch.object(load_map, "_evened", lambda vectors: vectors):
        yield "before prediction, unscaled", load_map.analyse(*given, [load_map.BEFORE_PREDICTION])


def against_planted(seed: int) -> None:
    log, planted = simulated(seed)
    rows = []
    for name, tables in all_maps(log):
        points = tables["points"].join(planted, on=["student", "step"])
        for each in tables["separation"].itertuples():
            figures = agreement(points[points["map"] == each.map])
            rows.append({"map": name, "panel": each.map, "separation": each.agreement, **figures})
        if "kinds" in tables:
            means = points.assign(over=points["planted"] > 1).groupby("cluster")[["planted", "over"]].mean()
            kinds = tables["kinds"].set_index("cluster")[_KIND_COLUMNS].join(means)
            print(f"Simulated, seed {seed}: {name}", kinds.round(2).to_string(), sep="\n")
    print("A twin's clusters are the run's.", pd.DataFrame(rows).round(3).to_string(index=False), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="*", default=[])
    parser.add_argument("--data", type=Path)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    for seed in options.seeds:
        against_planted(seed)
    for name in options.names:
        tables = load_kinds(load(options.data, name))
        print(name, inputs_sentence(tables), tables["kinds"][_KIND_COLUMNS].round(2).to_string(), sep="\n")


if __name__ == "__main__":
    main()
