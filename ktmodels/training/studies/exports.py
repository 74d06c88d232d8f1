"""A study's tables as files: CSV, and LaTeX that fits one column of a two-column paper."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from ktmodels.data.spreadsheet import to_csv
from ktmodels.errors import NotFoundError
from ktmodels.training.splits import POOLING
from ktmodels.training.studies.results import (
    BETTER,
    HIGHER_IS_BETTER,
    LEAST_SEEDS,
    METRICS,
    REFERENCE,
    WORSE,
    Results,
    about,
    correction,
    p_values,
    short,
    with_interval,
)
from ktmodels.training.studies.study import Study
from ktmodels.training.studies.study_file import to_toml
from ktmodels.wording import listed, quoted

LATEX_TABLES = ("scores", "differences", "slices")

_HEADINGS = METRICS | {"accuracy": "Acc.", "calibration_error": "ECE"}
_MARKS = {WORSE: r"\rlap{$^\dagger$}", BETTER: r"\rlap{$^*$}"}
# As many as fit on a page beside their caption.
_MOST_ROWS = 45
_LONGEST_HEADING = 48
_GREEK = "alpha beta gamma delta epsilon zeta eta theta kappa mu nu pi rho sigma tau phi chi psi omega"
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%#_"}
    | {unicodedata.lookup(f"greek small letter {name}"): f"$\\{name}$" for name in _GREEK.split()}
    # As mathematics, since a bare TeX lacks the font in which text has some of these.
    | {mark: f"${code}$" for mark, code in zip("${}<>|−", (r"\$", r"\{", r"\}", *"<>|-"), strict=True)}
    | {
        "\\": r"$\backslash$",
        "~": r"$\sim$",
        "^": r"\^{}",
        "–": "--",
        "“": "``",
        "”": "''",
        '"': "''",
        "…": r"\dots{}",
        "λ": r"$\lambda$",
        "Δ": r"$\Delta$",
    }
)

Row = Sequence[str]


def study_files(
    study: Study, results: Results, title: str, metric: str = "auc", credit: str = ""
) -> dict[str, str]:
    """Give the contents of a `study`'s files by name: its own file, what its `results` rest on, and its tables.

    `title` and `metric` are as for `to_latex`, and `credit` is that of the data.
    """
    tables = {name: table for name, table in results.tables.items() if not table.empty}
    return (
        {
            "study.toml": to_toml(study),
            "about.txt": "\n".join([title, *filter(None, [credit]), *about(results), ""]),
        }
        | {f"{name}.csv": to_csv(table) for name, table in tables.items()}
        | {f"{name}.tex": to_latex(results, name, title, metric) for name in LATEX_TABLES if name in tables}
    )


def to_latex(results: Results, name: str, title: str, metric: str = "auc") -> str:
    """Write the table of this `name`, one of `LATEX_TABLES`, under `title`. It needs graphicx.

    The scores have every metric. The differences and the slices are those in one `metric`.
    """
    overall = results["differences"]
    rows, opening = _of_metric(overall, metric), f"{title}. {results.protocol} {_on_seeds(results)}"
    if name == "scores":
        return _scores(results, opening, metric)
    header = ["Model", _heading(metric), "Difference [95\\%]", "$p$"]
    said = _on_differences(overall, metric)
    if name == "differences":
        caption = _escaped(f"{opening} {said} {correction(results)} Bold is the best.")
        return _floats(header, [_difference_rows(rows, metric)], caption)
    if name != "slices":
        raise NotFoundError(f"There is no LaTeX table {quoted(name)}. There are {listed(LATEX_TABLES)}.")
    tables, sliced = [], results["slices"]
    for kind, own in sliced[sliced["metric"] == metric].groupby("kind", sort=False):
        groups = [
            [
                [_escaped(f"{_cut(str(part))} ({each['answers'].iloc[0]:,} answers)")],
                *_difference_rows(each, metric),
            ]
            for part, each in own.groupby("slice", sort=False)
        ]
        caption = (
            f"{opening} Slices by {kind}. {said} {correction(results, str(kind))} Bold is a slice's best."
        )
        tables.append(_floats(header, groups, _escaped(caption)))
    return "\n".join(tables) or "% No slice has enough answers.\n"


def across(studies: Mapping[str, Results]) -> pd.DataFrame:
    """Join the differences of several `studies`, by the name of their data, under a first column `data`."""
    tables = {name: results["differences"] for name, results in studies.items()}
    return pd.concat(tables, names=["data"]).reset_index("data").reset_index(drop=True)


def across_latex(studies: Mapping[str, Results], title: str, metric: str = "auc") -> str:
    """Write one `metric` of several `studies` under `title`, with a row for each model and a column for each.

    A study is under the name of its data. A model that it lacks gets a dash.
    """
    rows = {name: _of_metric(results["differences"], metric) for name, results in studies.items()}
    cells = pd.DataFrame({name: _marked(own, metric).set_axis(own["label"]) for name, own in rows.items()})
    labels = pd.concat(rows.values())["label"].unique()
    body = [[_escaped(label), *cells.loc[label].fillna("--")] for label in labels]

    def by_data(sentences: Iterable[str]) -> str:
        """One that holds for all is said once."""
        names = pd.Series(list(studies)).groupby(pd.Series(list(sentences)), sort=False).agg(", ".join)
        return " ".join(
            f"{own}: {said}" if len(names) > 1 else str(said) for said, own in names.items() if said
        )

    caption = [
        _escaped(f"{title}: {_named(metric)} on each data set. Bold is the best in its column."),
        _escaped(by_data(_on_seeds(results, intervals=False) for results in studies.values())),
        _escaped(POOLING) if any(POOLING in results.protocol for results in studies.values()) else "",
        _on_marks(pd.concat(rows.values()), "the best in its column"),
        _escaped(by_data(map(correction, studies.values())) + " Each data set is corrected alone."),
    ]
    protocols = "".join(f"% {_one_line(f'{name}: {each.protocol}')}\n" for name, each in studies.items())
    header = ["Model", *(_stacked(name) for name in studies)]
    return protocols + _floats(header, [body], " ".join(filter(None, caption)))


def _scores(results: Results, opening: str, metric: str) -> str:
    """The chosen `metric` comes first, and has its interval."""
    overall, order = results["differences"], results["scores"]["label"]
    metrics, columns = [metric, *(name for name in METRICS if name != metric)], [order.map(_escaped).tolist()]
    for name in metrics:
        rows = _of_metric(overall, name).set_index("label").loc[order]
        columns.append(_marked(rows, name).tolist())
        if name == metric:
            reach = (rows["high"] - rows["value"]).combine(rows["value"] - rows["low"], max)
            columns.append([_escaped(short(half)) for half in reach])
    header = ["Model", _heading(metric), r"$\pm$", *map(_heading, metrics[1:])]
    caption = [
        _escaped(opening),
        rf"$\pm$ is the reach of that interval for {_named(metric)}, and ECE is calibration error. Bold is the best.",
        _on_marks(overall, "the best by that metric"),
        _escaped(correction(results)),
    ]
    return _floats(header, [list(zip(*columns, strict=True))], " ".join(filter(None, caption)))


def _of_metric(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    if metric not in METRICS:
        raise NotFoundError(f"There is no metric {quoted(metric)}. There are {listed(METRICS)}.")
    return table[table["metric"] == metric]


def _difference_rows(rows: pd.DataFrame, metric: str) -> list[Row]:
    gaps = with_interval(rows, "difference", "difference_low", "difference_high", "+")
    cells = (
        rows["label"].map(_escaped),
        _in_bold(rows, metric),
        map(_escaped, gaps),
        map(_escaped, p_values(rows)),
    )
    return list(zip(*cells, strict=True))


def _in_bold(rows: pd.DataFrame, metric: str) -> pd.Series:
    """Every figure that is written the same as the best is bold."""
    cells = rows["value"].map(short)
    best = rows["value"].max() if metric in HIGHER_IS_BETTER else rows["value"].min()
    return cells.map(_escaped).mask((cells == short(best)) & rows["value"].notna(), r"\textbf{" + cells + "}")


def _marked(rows: pd.DataFrame, metric: str) -> pd.Series:
    return _in_bold(rows, metric) + rows["verdict"].map(lambda verdict: _MARKS.get(verdict, ""))


def _on_marks(rows: pd.DataFrame, best: str) -> str:
    """In LaTeX. `best` is what the marks compare with, where the study has no reference."""
    if rows["label"].nunique() < 2:
        return ""
    if rows["p"].isna().all():
        return f"No difference is marked as clear, since that takes {LEAST_SEEDS} seeds and enough students."
    references = rows.loc[rows["verdict"] == REFERENCE, "label"].unique()
    if not len(references):
        return rf"$\dagger$: clearly worse than {best}, by a paired test at 5\%."
    other = _escaped(listed(references)) + (f", or else {best}" if (rows["verdict"] == "best").any() else "")
    return rf"$*$ and $\dagger$: clearly better and worse than {other}, by a paired test at 5\%."


def _on_differences(overall: pd.DataFrame, metric: str) -> str:
    rows = _of_metric(overall, metric)
    if len(rows) < 2:
        return f"The metric is {_named(metric)}."
    why = "the reference" if REFERENCE in rows["verdict"].array else "the best overall by that metric"
    lacking = f" A p-value takes {LEAST_SEEDS} seeds and enough students." if rows["p"].isna().all() else ""
    return f"Differences in {_named(metric)} are paired, and from {quoted(rows['versus'].iloc[0])}, {why}.{lacking}"


def _on_seeds(results: Results, *, intervals: bool = True) -> str:
    """The start of the method. Its rest is true of the overall differences only."""
    if intervals:
        return results.method.partition(" Differences from ")[0]
    return results.method.partition("Intervals are ")[0].strip() or "One seed."


def _named(metric: str) -> str:
    return METRICS[metric] if METRICS[metric].isupper() else METRICS[metric].lower()


def _heading(metric: str) -> str:
    return _HEADINGS[metric] + (r"$\uparrow$" if metric in HIGHER_IS_BETTER else r"$\downarrow$")


def _stacked(name: str) -> str:
    """A word a line, so that a long name does not widen its column."""
    words = [f"{{{_escaped(word)}}}" for word in _cut(name).split()]
    return words[0] if len(words) == 1 else r"\shortstack[r]{" + r"\\".join(words) + "}"


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_HEADING else text[: _LONGEST_HEADING - 1] + "…"


def _floats(header: Row, groups: Sequence[Sequence[Row]], caption: str) -> str:
    """All in LaTeX. A row of one cell heads its group. Groups that would run off the page go on in another table."""
    pages: list[list[str]] = [[]]
    for group in groups:
        for start in range(0, len(group), _MOST_ROWS):
            part = group[start : start + _MOST_ROWS]
            if pages[-1] and len(pages[-1]) + len(part) > _MOST_ROWS:
                pages.append([])
            pages[-1] += [r"\midrule", *(_line(row, len(header)) for row in part)]
    lines = [r"% \usepackage{graphicx}, and booktabs for finer rules"]
    for place, page in enumerate(pages):
        lines += [
            r"\begin{table}",
            "".join(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom")),
            r"\centering",
            rf"\caption{{{'Continued. ' * bool(place)}{caption}}}",
            r"\smallskip\footnotesize\setlength{\tabcolsep}{3pt}",
            # Shrunk only if long names make it too wide.
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{@{{}}l{'r' * (len(header) - 1)}}}",
            *(r"\toprule", _line(header, len(header)), *page, r"\bottomrule"),
            *(r"\end{tabular}}", r"\end{table}"),
        ]
    return "\n".join(lines) + "\n"


def _line(row: Row, columns: int) -> str:
    if len(row) == 1:
        return rf"\multicolumn{{{columns}}}{{@{{}}l}}{{\emph{{{row[0]}}}}} \\"
    # The braces keep a first "[" or "*" from being read as part of the line end above it.
    return " & ".join([f"{{{row[0]}}}", *row[1:]]) + r" \\"


def _one_line(text: object) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())


def _escaped(text: object) -> str:
    return _one_line(text).translate(_LATEX)
