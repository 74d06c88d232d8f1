"""Every figure of `ktmodels.plots`, from the manual's examples, on a course whose names are hard to print."""

import re
from contextlib import chdir
from functools import cache
from types import SimpleNamespace

import pandas as pd

from ktmodels import read_log
from ktmodels.insights.research import cases, gates, load_estimate, relative_load
from ktmodels.insights.teaching import student_mastery
from ktmodels.insights.teaching.choices import Choices, question_labels
from ktmodels.insights.teaching.class_mastery import concept_averages, latest_marks
from ktmodels.insights.teaching.learning_curves import learning_curves
from ktmodels.insights.teaching.questions import question_table
from ktmodels.planning.path import plan_path
from ktmodels.planning.planner import Planner
from ktmodels.planning.request import Request
from ktmodels.plots import classes, hierarchy, paths, questions, runs, students, studies, trends
from ktmodels.plots import gates as gate_plots
from ktmodels.plots import load as load_plots
from ktmodels.plots import load_estimate as estimate_plots
from ktmodels.plots.cases import case_figure
from ktmodels.plots.graph_figure import concept_graph
from tests.conftest import CHECKOUT

LONG = "Adding, subtracting, multiplying and dividing numbers that lie below zero on a number line"
ODD = "_Price: $5 <b>&amp; $x^$"
STUDENT = "María José Fernández-Åström de la Concepción"
DOMAIN = "Mathematics, statistics and quantitative reasoning for the natural sciences"
RENAMED = {
    "Negative numbers": LONG,
    "Fractions": ODD,
    "Linear equations": "Линейные уравнения и неравенства с одной переменной",
    "Algebraic expressions": "代数式的化简与求值",
    "Mathematics": DOMAIN,
    "S001": STUDENT,
}


def _renamed(log):
    questions = log.questions.assign(
        concepts=[
            "|".join(RENAMED.get(tag, tag) for tag in tags.split("|")) for tags in log.questions["concepts"]
        ]
    )
    tables = {"concepts": log.concepts.replace(RENAMED), "edges": log.edges.replace(RENAMED)}
    answers = pd.read_csv("sample_data/answers.csv.gz", dtype="str").replace({"student": RENAMED})
    return read_log(answers, questions=questions, **tables).until(log.answers["timestamp"].max())


@cache
def manual():
    """What the examples of docs/reference/analyses.md leave behind, and the figure of each."""
    page = (CHECKOUT / "docs/reference/analyses.md").read_text("utf-8")
    first, *examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    names, figures = {}, []
    with chdir(CHECKOUT):
        exec(first, names)
        names["log"] = _renamed(names["log"])
        for example in examples:
            exec(example, names)
            figures.append(names.pop("figure", None))
    return SimpleNamespace(**names, figures=figures)


def teachers_figures(made):
    log, briefing, group = made.log, made.briefing, made.students
    table, own = briefing.mastery, log.of_students([STUDENT])
    averages, timeline = concept_averages(table), briefing.model.timeline(own)
    trail = student_mastery.answer_trail(briefing.model.history(own), timeline, own)
    history = students.history_heatmap(
        student_mastery.mastery_over_time(timeline, trail, own, range(1, len(own.answers) + 1))
    )
    asked = question_table(log).head(12)
    labels = question_labels(log.questions).set_axis(log.questions["question"])
    options, curves = Choices(log).options, learning_curves(log, briefing.thresholds)
    points, verdicts = (
        rows[rows["concept"] == LONG] for rows in (briefing.trends.points, briefing.trends.verdicts)
    )
    planner = Planner.fit(briefing.work.log, briefing.model)
    path = plan_path(planner, planner.learners(own)[0], Request(goals=(LONG, ODD), secure=0.95))
    mine = table[(table["student"] == STUDENT) & (table["answers"] > 0)]
    marks, few = latest_marks(briefing.work.log), table[table["concept"].isin([LONG, ODD])]
    return {
        "class_heatmap": classes.class_heatmap(table, averages, group),
        "class_heatmap, by level": classes.class_heatmap(
            few, concept_averages(few), group, briefing.thresholds
        ),
        "marks_heatmap": classes.marks_heatmap(
            marks[marks["question"].isin(marks["question"].unique()[:12])], group
        ),
        "marks_heatmap, wide": classes.marks_heatmap(
            pd.concat([marks.assign(question=marks["question"] + ending) for ending in "abcd"]).pipe(
                lambda rows: rows[rows["question"].isin(rows["question"].unique()[:110])]
            ),
            group[1:4],
        ),
        "mastery_intervals": students.mastery_intervals(mine),
        "history_heatmap": history,
        "with_strip": load_plots.with_strip(history, relative_load.relative_load(log, [STUDENT])),
        "question_intervals": questions.question_intervals(asked.assign(label=asked["question"].map(labels))),
        "option_bars": questions.option_bars(
            options[options["question"] == "MATH-01"].replace({"wording": {"5": LONG}})
        ),
        "curve_panels": questions.curve_panels(curves.points, curves.verdicts.sort_values("concept").tail(5)),
        "trend_panels": trends.trend_panels(
            points, verdicts.set_index("class")["verdict"], briefing.thresholds
        ),
        "projected_mastery": paths.projected_mastery(path, 0.75),
        "projected_load": paths.projected_load(path),
        "concept_graph": concept_graph(log),
        "concept_graph, by mastery": concept_graph(log, averages.set_index("concept")["mastery"]),
    }


def research_figures(made):
    log, results, weights = made.log, made.results, made.gates["answers"]
    load, scale = relative_load.relative_load(log, [STUDENT]), load_estimate.scale_of(made.estimate)
    timeline = load_estimate.over_time(made.estimate["answers"], log.of_students([STUDENT]))
    actual, changed = (
        cases.case_study(made.run, log, STUDENT, 6, focus=LONG, flipped=flipped) for flipped in ([], [6])
    )
    differences = results["differences"].replace({"label": {"best-lr": LONG}})
    settings = differences.iloc[[0] * 3].assign(setting="penalty", at=[0.1, 1, 10])
    # Names crowd the disk's centre.
    spread = pd.Series(range(len(log.concepts))) / len(log.concepts)
    turns = (spread * 40j).map(complex).map(lambda angle: 2.718**angle) * (0.05 + 0.8 * spread**2)
    places = log.concepts.assign(
        x=turns.to_numpy().real,
        y=turns.to_numpy().imag,
        level=1 + (4 * spread).astype(int),
        given=True,
        distance=spread,
        trained=True,
    )
    return {
        "differences": studies.differences(differences),
        "slices": studies.slices(results["slices"], "domain"),
        "sensitivity": studies.sensitivity(settings, settings["metric"].iloc[0]),
        "roc": studies.roc(results["roc"].replace({"label": {"best-lr": ODD}})),
        "calibration": studies.calibration(results["calibration"]),
        "calibration_plot": runs.calibration_plot(pd.DataFrame(made.run.report.calibration)),
        "learning_curves": runs.learning_curves(made.run.report.curve),
        "case_figure": case_figure(actual, 6, load),
        "case_figure, what if": case_figure(
            changed, 6, load, {"As it was": actual, "What if": changed}, actual
        ),
        "load_histogram": load_plots.load_histogram(
            relative_load.load_distribution(relative_load.relative_load(log))
        ),
        "switch_curve": load_plots.switch_curve(made.effect.bands, made.effect.window),
        "state_maps": load_plots.state_maps(made.states["points"], made.states["separation"], "domain"),
        "state_maps, with a twin": load_plots.state_maps(
            *(
                pd.concat([made.states[name], made.states[name].assign(map="Without load")])
                for name in ("points", "separation")
            ),
            "cluster",
        ),
        "kinds_map": load_plots.kinds_map(made.kinds),
        "add_loop": load_plots.add_loop(
            load_plots.kinds_map(made.kinds, "correct"), [(0.2, 0.2), (0.6, 0.3), (0.4, 0.7)]
        ),
        "kind_rates": load_plots.kind_rates(made.kinds["kinds"]),
        "load_over_time": estimate_plots.load_over_time(timeline, load_estimate.stretches(timeline), scale),
        "driver_bars": estimate_plots.driver_bars(made.estimate["effects"], "size", scale),
        "driver_bars, signed": estimate_plots.driver_bars(
            load_estimate.driver_effects(timeline), "effect", scale
        ),
        "weights_and_losses": gate_plots.weights_and_losses(made.gates["modalities"]),
        "auc_as_signals_go": gate_plots.auc_as_signals_go(made.gates["missing"]),
        "weights_by_group": gate_plots.weights_by_group(gates.weights_by(weights, log, "Domain")),
        "weights_over_answers": gate_plots.weights_over_answers(weights[weights["student"] == STUDENT]),
        "disk_figure": hierarchy.disk_figure(places, log.edges),
    }
