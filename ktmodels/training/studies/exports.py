"""A finished study as files."""

from ktmodels.data.spreadsheet import to_csv
from ktmodels.training.studies.readable import READABLE, to_latex
from ktmodels.training.studies.results import Results
from ktmodels.training.studies.study import Study
from ktmodels.training.studies.study_file import to_toml


def study_files(study: Study, results: Results, title: str) -> dict[str, str]:
    """By file name: the study's own file, what its figures rest on, and each table that has rows."""
    tables = {name: table for name, table in results.tables.items() if not table.empty}
    return (
        {"study.toml": to_toml(study), "about.txt": "\n".join([title, *about(results), ""])}
        | {f"{name}.csv": to_csv(table) for name, table in tables.items()}
        | {f"{name}.tex": to_latex(results, name, title) for name in READABLE if name in tables}
    )


def about(results: Results) -> list[str]:
    digest = f"Digest of the data and split: {results.data}."
    return [results.protocol, results.method, *results.failures, *results.notes, digest]
