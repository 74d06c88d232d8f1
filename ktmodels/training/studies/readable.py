"""A study's tables as a reader sees them: on the page, and in LaTeX."""

import re

import pandas as pd

from ktmodels.training.studies.results import METRICS, Results

_NONE = "–"
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
        "“": "``",
        "”": "''",
        "−": "$-$",
        "Δ": r"$\Delta$",
    }
)


def readable(results: Results, name: str) -> pd.DataFrame:
    """One of `READABLE`, with each figure and its interval in one cell."""
    return READABLE[name](results[name])


def to_latex(results: Results, name: str, title: str) -> str:
    """It needs the packages booktabs and adjustbox."""
    table = readable(results, name)
    header, *rows = (
        # The braces keep a first "[" or "*" from being read as part of the line end above it.
        " & ".join(
            f"{{{_escaped(cell)}}}" if place == 0 else _escaped(cell) for place, cell in enumerate(row)
        )
        + r" \\"
        for row in (table.columns, *table.to_numpy())
    )
    lines = [
        r"% \usepackage{booktabs,adjustbox}",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_escaped(f'{title}. {results.protocol} {results.method}')}}}",
        r"\begin{adjustbox}{max width=\linewidth}",
        rf"\begin{{tabular}}{{{'l' * table.shape[1]}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        *(r"\end{tabular}", r"\end{adjustbox}", r"\end{table}"),
    ]
    return "\n".join(lines) + "\n"


def short(number: float, sign: str = "") -> str:
    return _NONE if pd.isna(number) else re.sub(r"\b0\.", ".", f"{number:{sign}.4f}").replace("-", "−")


def with_interval(table: pd.DataFrame, value: str, low: str, high: str, sign: str = "") -> list[str]:
    return [
        short(at, sign) + ("" if pd.isna(a) else f" [{short(a, sign)}, {short(b, sign)}]")
        for at, a, b in table[[value, low, high]].to_numpy(float)
    ]


def written(values: pd.Series, form: str) -> list[str]:
    return [_NONE if pd.isna(value) else format(value, form) for value in values]


def _gap(table: pd.DataFrame, heading: str) -> dict[str, list[str]]:
    return {
        heading: with_interval(table, "difference", "difference_low", "difference_high", "+"),
        "p": ["<0.001" if cell == "0.000" else cell for cell in written(table["p"], ".3f")],
        "Verdict": table["verdict"].tolist(),
    }


def _scores(table: pd.DataFrame) -> pd.DataFrame:
    figures = {
        title: with_interval(table, name, f"{name}_low", f"{name}_high") for name, title in METRICS.items()
    }
    return pd.DataFrame(
        {"Model": table["label"].tolist(), "AUC": figures["AUC"]}
        | _gap(table, "Δ AUC")
        | figures
        | {
            "Moves against": written(table["against"], ".1%"),
            "Seconds": written(table["seconds"], ",.1f"),
            "Parameters": written(table["parameters"], ",.0f"),
            "kB": written(table["kilobytes"], ",.0f"),
        }
    )


def _differences(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Metric": table["metric"].map(METRICS).tolist(),
            "Model": table["label"].tolist(),
            "Value": with_interval(table, "value", "low", "high"),
        }
        | _gap(table, "Difference")
    )


def _slices(table: pd.DataFrame) -> pd.DataFrame:
    """AUC alone, which is as much as a page of a paper holds."""
    rows = table[table["metric"] == "auc"]
    return pd.DataFrame(
        {
            "Slice": (rows["kind"] + ": " + rows["slice"]).tolist(),
            "Answers": written(rows["answers"], ","),
            "Model": rows["label"].tolist(),
            "AUC": with_interval(rows, "value", "low", "high"),
        }
        | _gap(rows, "Δ AUC")
    )


READABLE = {"scores": _scores, "differences": _differences, "slices": _slices}


def _escaped(text: object) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in str(text)).split()).translate(_LATEX)
