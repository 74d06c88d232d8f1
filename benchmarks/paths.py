"""Steps to true mastery in a closed loop on simulated students, for the planner and its rivals.

python -m benchmarks.paths [sample|other|half-graph ...] [--students N] [--seed N]

Every constant was chosen on seeds 100 to 111. This is evidence from simulation only.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.paths_loop import MOST_STEPS, School, practise
from benchmarks.paths_policies import PLANNER, POLICIES
from ktmodels.data.simulator import SimulationSettings

SETTINGS = {
    "sample": SimulationSettings(known_edges=1.0),
    "other": SimulationSettings(known_edges=1.0, learning=0.7, load=1.5, switch_cost=1.5, fatigue=0.5),
    "half-graph": SimulationSettings(),
}
_RESAMPLES = 2000


def row(name: str, own: pd.DataFrame, planner: pd.DataFrame) -> str:
    """Intervals are 95%, from resampling students, who are the same under every policy."""
    draws = np.random.default_rng(0).integers(len(own), size=(_RESAMPLES, len(own)))
    samples = np.vstack([np.arange(len(own)), draws])
    steps, overloaded, our_steps, our_overloaded = (
        table[column].to_numpy()[samples].mean(axis=1)
        for table in (own, planner)
        for column in ("steps", "overloaded")
    )

    def interval(values: np.ndarray, form: str) -> str:
        low, high = np.quantile(values[1:], [0.025, 0.975])
        return f"{values[0]:{form}} ({low:{form}} to {high:{form}})"

    cells = [
        name,
        interval(steps, ".0f"),
        f"{own['steps'].median():.0f}",
        f"{own['reached'].mean():.0%}",
        "" if own is planner else interval(1 - our_steps / steps, ".0%"),
        interval(overloaded, ".1f"),
        "" if own is planner else interval(our_overloaded - overloaded, "+.1f"),
        f"{own['early'].mean():.0%}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", default=["sample", "other"])
    parser.add_argument("--students", type=int, default=240)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for setting in arguments.settings:
        school = School.of(replace(SETTINGS[setting], seed=arguments.seed), arguments.students)
        practice = school.planner.practice
        print(f"\n{setting}: a question adds {practice.peak:.3f} ± {practice.error:.3f} logits")
        print(
            f"| Policy | Steps | Median | Done in {MOST_STEPS} | The planner saves | Steps in overload "
            f"| The planner's, less these | Called early |\n{'|---' * 8}|"
        )
        results: dict[str, pd.DataFrame] = {}
        for name, policy in POLICIES.items():
            results[name] = practise(school, policy(school))
            print(row(name, results[name], results[PLANNER]), flush=True)


if __name__ == "__main__":
    main()
