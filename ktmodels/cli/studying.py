"""`masterylens study`."""

import re
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import click

from ktmodels.cli.terminal import (
    as_pairs,
    model_name,
    note,
    open_course,
    print_parts,
    print_table,
    progress_bar,
    workspace_option,
    write_files,
)
from ktmodels.data.readers import Source
from ktmodels.data.saving import Content
from ktmodels.data.spreadsheet import in_pieces, to_csv
from ktmodels.devices import DEVICE_HELP
from ktmodels.models.registry import MODEL_NAMES
from ktmodels.services.gateway import Gateway
from ktmodels.services.values import StoredStudy
from ktmodels.training.studies.designs import EXPERIMENTS, comparison
from ktmodels.training.studies.exports import LATEX_TABLES, across, across_latex, study_files, to_latex
from ktmodels.training.studies.results import METRICS, PREDICTIONS, TABLES, Results, about
from ktmodels.training.studies.runners import Certificates, Where
from ktmodels.training.studies.study import SPLIT_KINDS, Study, StudyError
from ktmodels.training.studies.study_file import read_study, to_toml

_PROTOCOL = (
    "seeds",
    "split",
    "folds",
    "cut",
    "split_seed",
    "hide_concepts",
    "shares",
    "train_domains",
    "test_domains",
    "ahead",
)


@click.command()
@workspace_option
@click.argument("course")
@click.argument("file", required=False)
@click.option(
    "--model",
    "models",
    multiple=True,
    help=f"Repeat it for more: {', '.join(MODEL_NAMES)}, or FILE.py:CLASS.",
)
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", callback=as_pairs, help="A setting.")
@click.option("--vary", type=click.Choice(list(EXPERIMENTS)), help="Compare one model with its own variants.")
@click.option("--trials", type=int, help="First search each model's settings, on validation students.")
@click.option(
    "--seed", "seeds", type=int, multiple=True, help="Repeat it for more. A verdict takes 3. Default: 0."
)
@click.option("--split", type=click.Choice(SPLIT_KINDS), help="Default: students.")
@click.option("--folds", type=int, help="With --split folds. Default: 5.")
@click.option("--cut", metavar="DATE", help="With --split time. Default: after 80% of the answers.")
@click.option("--split-seed", type=int, help="Decides the split. Default: 0.")
@click.option("--hide-concepts", type=float, metavar="SHARE", help="Keep these out of training.")
@click.option("--hide", multiple=True, metavar="CONCEPT", help="Keep this one out. Repeat it for more.")
@click.option("--shares", metavar="TRAIN:VALIDATION:TEST", help="Such as 8:1:1.")
@click.option(
    "--train-domain", "train_domains", multiple=True, help="Learn only from it. Repeat it for more."
)
@click.option("--test-domain", "test_domains", multiple=True, help="Score only it. Repeat it for more.")
@click.option("--ahead", type=int, metavar="STEPS", help="Predict this many steps ahead. Default: 1.")
@click.option("--device", default="cpu", show_default=True, help=DEVICE_HELP)
@click.option("--workers", type=click.IntRange(1), default=1, help="Processes on this computer. Default: 1.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, such as tls://HOST:8786.")
@click.option("--tls-ca-file", metavar="FILE", help="The certificate of the cluster's authority.")
@click.option("--tls-cert", metavar="FILE", help="Your certificate for the cluster.")
@click.option("--tls-key", metavar="FILE", help="Its key, unless that file holds it too.")
@click.option("--allow-unencrypted", is_flag=True, help="Let answers cross the network without TLS.")
@click.option(
    "--table", type=click.Choice(TABLES), default=TABLES[0], show_default=True, help="What to print."
)
@click.option("--latex", is_flag=True, help=f"Print LaTeX, for {', '.join(LATEX_TABLES)}.")
@click.option(
    "--metric", type=click.Choice(list(METRICS)), default="auc", help="Of LaTeX and figures. Default: auc."
)
@click.option("--also", multiple=True, metavar="COURSE", help="Run it there too, for one table of them all.")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="Write every table and figure here too."
)
@click.option(
    "--pykt", type=click.Path(dir_okay=False, path_type=Path), help="Write pyKT's files to this zip."
)
@click.option(
    "--predictions",
    "predictions_files",
    multiple=True,
    metavar="LABEL=FILE",
    help="Compare predictions made elsewhere too. Repeat it for more seeds, folds or models. LABEL= removes them.",
)
@click.option("--dry-run", is_flag=True, help="Print the study's file, and train nothing.")
def study(course: str, file: str | None, pykt: Path | None, dry_run: bool, **options: Any) -> None:
    """Compare models on COURSE, as FILE or the options describe. The same command resumes it."""
    _check_choices(options)
    where = _where(options)
    if options["also"] and pykt:
        raise StudyError("--pykt is for one course. Leave out --also.")
    gateways = {each.course.key: each for each in map(open_course, (course, *options["also"]))}
    gateway = next(iter(gateways.values()))
    if not dry_run:
        where.check()
    planned = _planned(file, options)
    if pykt:
        write_files({pykt: partial(gateway.studies.pykt_export, planned)})
    if options["out"] and not dry_run:
        options["out"].mkdir(parents=True, exist_ok=True)
    if dry_run:
        click.echo(to_toml(planned).encode(), nl=False)
    else:
        imported = _imported(options["predictions_files"])
        finished = []
        for each in gateways.values():
            with progress_bar(f"{planned.name}, on {each.course.name}") as progress:
                finished.append((each, each.studies.run_now(planned, where, progress, imported)))
        if options["also"]:
            _report_across(finished, options["metric"], options["latex"], options["out"])
        else:
            _report(*finished[0], *(options[name] for name in ("table", "metric", "latex", "out")))


def _planned(file: str | None, options: dict[str, Any]) -> Study:
    protocol = {name: options[name] for name in _PROTOCOL if options[name] not in (None, ())}
    if options["hide"]:
        if "hide_concepts" in protocol:
            raise StudyError("Give --hide-concepts with a share, or --hide with names, not both.")
        protocol["hide_concepts"] = options["hide"]
    models, settings, vary, trials = (options[name] for name in ("models", "settings", "vary", "trials"))
    if file:
        if protocol or models or settings or vary or trials:
            raise StudyError(
                "A study file says all that is compared. Edit it, or give the options without it."
            )
        return read_study(file)
    if not models:
        raise StudyError(f"Give a study file, or --model with one or more of: {', '.join(MODEL_NAMES)}.")
    named = {model: model_name(model) for model in models}
    if len(models := list(dict.fromkeys(named.values()))) < len(named):
        raise StudyError(
            f"Two of {', '.join(named)} have the same name. Give each class a `name` of its own."
        )
    if not vary:
        return comparison(models, settings, trials=trials or 0, **protocol)
    if len(models) > 1 or trials:
        raise StudyError("--vary takes one --model, and no --trials. For more, write a study file.")
    return EXPERIMENTS[vary](models[0], settings, **protocol)


def _check_choices(options: dict[str, Any]) -> None:
    if options["latex"] and options["table"] not in LATEX_TABLES:
        raise StudyError(f"--latex is for these tables: {', '.join(LATEX_TABLES)}. The others come as CSV.")
    if options["also"] and (options["table"] != TABLES[0] or options["predictions_files"]):
        raise StudyError(
            "--also prints one table of scores, and takes no --table or --predictions. Give those for each "
            "course alone first: predictions stay with its study."
        )
    if options["scheduler"] and options["workers"] > 1:
        raise StudyError("A cluster has its own workers. Give --scheduler or --workers, not both.")


def _where(options: dict[str, Any]) -> Where:
    files = [options[name] for name in ("tls_ca_file", "tls_cert", "tls_key")]
    if any(files) and not all(files[:2]):
        raise StudyError("TLS takes both --tls-ca-file and --tls-cert. Give the one that is missing.")
    certificates = Certificates(*files) if any(files) else None
    return Where(
        options["scheduler"],
        options["workers"],
        options["device"],
        certificates,
        options["allow_unencrypted"],
    )


def _imported(pairs: tuple[str, ...]) -> dict[str, list[Source]]:
    files: dict[str, list[Source]] = {}
    for label, has_sign, path in (pair.partition("=") for pair in pairs):
        if not has_sign:
            raise StudyError(f"Give the predictions a label too, as in --predictions akt={label}.")
        files.setdefault(label.strip(), []).extend([Source.from_path(path)] if path else [])
    return files


def _report(
    gateway: Gateway, stored: StoredStudy, table: str, metric: str, latex: bool, out: Path | None
) -> None:
    results = _results(gateway, stored, table, metric, out)
    if latex:
        click.echo(to_latex(results, table, stored.title(gateway.course), metric).encode(), nl=False)
    else:
        print_parts(gateway.studies.prediction_parts(stored) if table == PREDICTIONS else [results[table]])


def _report_across(
    finished: list[tuple[Gateway, StoredStudy]], metric: str, latex: bool, out: Path | None
) -> None:
    found = {}
    for place, (gateway, stored) in enumerate(finished, 1):
        name = gateway.course.name
        # The number keeps apart two names that differ only in signs.
        folder = out and out / "-".join([str(place), *re.findall(r"\w+", name.lower())])[:60]
        note(f"{name}:")
        shown = name + " (simulated)" * (gateway.course.simulated and "simulated" not in name.lower())
        found[shown] = _results(gateway, stored, "differences", metric, folder)
    table, text = across(found), across_latex(found, finished[0][1].study.name, metric)
    if out:
        write_files({out / "across.csv": to_csv(table).encode(), out / "across.tex": text.encode()})
    if latex:
        click.echo(text.encode(), nl=False)
    else:
        print_table(table)


def _results(gateway: Gateway, stored: StoredStudy, table: str, metric: str, out: Path | None) -> Results:
    """With the `table` that is wanted, but never the predictions, which are read in parts.

    What they rest on is noted, and all of them are written to `out`.
    """

    def write_predictions(file: BinaryIO) -> None:
        file.writelines(map(str.encode, in_pieces(gateway.studies.prediction_parts(stored))))

    wanted = TABLES if out else {table, "differences"}
    results = gateway.studies.results(stored, [name for name in wanted if name != PREDICTIONS])
    for line in about(results):
        note(line)
    if out:
        from ktmodels.plots.captions import course_source
        from ktmodels.plots.files import figure_files  # Matplotlib is slow to import.
        from ktmodels.plots.studies import all_figures

        out.mkdir(exist_ok=True)
        texts = study_files(
            stored.study, results, stored.title(gateway.course), metric, gateway.course.credit
        )
        source = course_source(gateway.course.name, gateway.course.simulated, gateway.course.credit)
        figures = figure_files(all_figures(results, metric), f"Study: {stored.study.name}", *source)
        files: dict[str, Content] = {name: text.encode() for name, text in texts.items()}
        files |= {f"{PREDICTIONS}.csv": write_predictions, **figures}
        write_files({out / name: content for name, content in files.items()})
    return results
