"""What all commands share: the workspace, tables on standard output, and notes on standard error."""

import os
import re
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import pandas as pd

from ktmodels.access.pseudonyms import IDS
from ktmodels.data.saving import Content, save_files
from ktmodels.data.spreadsheet import in_pieces
from ktmodels.errors import AmbiguityError, UserError, is_lack_of_room
from ktmodels.locations import HOME_VARIABLE
from ktmodels.models.sources import is_reference
from ktmodels.progress import Progress, Step
from ktmodels.services.account import Account
from ktmodels.wording import composed, listed, quoted

if TYPE_CHECKING:  # Slow to import, and not every command reads a course.
    from ktmodels.services.gateway import Gateway
    from ktmodels.services.values import Damaged, StoredRun

_BAR_STEPS = 1000
# Parameters that can name a file, whose name must stay as it is.
_PATHS = re.compile(r"file|folder|^out$|^models?$", re.IGNORECASE)


class MistakeError(click.ClickException):
    exit_code = 2


class _Name(click.ParamType):
    """Text that is spelled as it would be in a file: keyboards differ in how they send accents."""

    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if re.search("[\ud800-\udfff]", value):
            self.fail("It is not UTF-8 text. Set the terminal to UTF-8, and type it again.", param, ctx)
        return composed(value).strip()


def _take_names(command: click.Command) -> None:
    for each in command.params:
        if each.type is click.STRING and not any(map(_PATHS.search, (each.name or "", each.metavar or ""))):
            each.type = _Name()
    for subcommand in getattr(command, "commands", {}).values():
        _take_names(subcommand)


class Commands(click.Group):
    """Normalises the names that are typed, and turns a user's mistake into one message and exit status 2."""

    def resolve_command(self, context: click.Context, arguments: list[str]) -> Any:
        name, command, rest = super().resolve_command(context, arguments)
        if command:
            _take_names(command)
        return name, command, rest

    def main(self, *arguments: Any, **options: Any) -> Any:
        with _whole_output():
            return super().main(*arguments, **options)

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        with _in_words():  # --help and --version print from here.
            return super().parse_args(context, arguments)

    def invoke(self, context: click.Context) -> Any:
        with _in_words():
            return super().invoke(context)


@contextmanager
def _whole_output() -> Iterator[None]:
    """Make redirected output UTF-8 with plain line ends, on Windows too, and make a short write to it an error.

    With PYTHONUNBUFFERED, Python's own stream drops whatever the system did not take. A buffer writes on, and fails.
    """
    own = sys.__stdout__
    if own is None or sys.stdout is not own or own.isatty():
        yield
        return
    sys.stdout = stream = os.fdopen(own.fileno(), "w", 1, "utf-8", "backslashreplace", "\n", closefd=False)
    try:
        yield
    finally:
        sys.stdout = own
        with suppress(OSError):  # Every line was flushed, so its failure has been reported.
            stream.close()


@contextmanager
def _in_words() -> Iterator[None]:
    try:
        yield
    except AmbiguityError as error:
        raise MistakeError(f"{error} {_cure(error)}") from error
    except UserError as error:
        raise MistakeError(str(error)) from error
    except BrokenPipeError:
        raise
    except (OSError, sqlite3.OperationalError) as error:
        if is_lack_of_room(error):
            place = getattr(error, "filename", None) or "the output, which is cut short"
            raise MistakeError(
                f"There is no room left to write {place}. Free some disk space, and try again."
            ) from error
        raise click.ClickException(str(error)) from error


def _cure(error: AmbiguityError) -> str:
    if error.option == "mapping":
        return "Name the column with --map FIELD=COLUMN."
    flag = "--" + error.option.replace("_", "-")
    choices = [f"{flag} {value!r} ({label})" for value, label in error.choices.items()]
    return f"Add {' or '.join(choices) or flag + ' VALUE'}."


def _remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
    if value:
        context.meta[str(option.name)] = value


workspace_option = click.option(
    "--workspace",
    metavar="FOLDER",
    expose_value=False,
    callback=_remember,
    help=f"Where courses are kept. Default: {HOME_VARIABLE}, else your user data folder.",
)
_model_option = click.option(
    "--model", help="Use this model's latest run: a name, or FILE.py:CLASS. Default: the published run."
)
_named_run_option = click.option(
    "--run", metavar="RUN", expose_value=False, callback=_remember, help="Use the run with this id or name."
)


def run_option(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the `command` a `model` for `open_course_run`, which also follows `--run`."""
    return _model_option(_named_run_option(command))


def named_run() -> str | None:
    return click.get_current_context().meta.get("run")


def workspace_folder() -> str | None:
    return click.get_current_context().meta.get("workspace")


def open_account(*, create: bool = True) -> Account:
    click.get_current_context().with_resource(Account.leaving_no_empty_workspace(workspace_folder()))
    return Account.at_the_machine(workspace_folder(), create=create)


def open_course(name: str, naming: str = IDS) -> "Gateway":
    account = open_account()
    course = account.find(name)
    if course.simulated:
        note("This course is simulated.")
    return account.open(course, naming)


def model_name(model: str) -> str:
    """The name for a `--model`. One that is given as `mine.py:MyModel` is first added to the workspace."""
    if not is_reference(model):
        return model
    account = open_account()
    earlier = account.added_models()
    name = account.add_model(model)
    if (code := account.added_models().get(name)) != earlier.get(name):
        replaced = f", in place of {earlier[name]}" if name in earlier else ""
        note(f"Added {code} to this workspace as {name}{replaced}.")
    return name


def of_class(gateway: "Gateway", class_name: str | None) -> pd.DataFrame:
    """The rows of the roster for `--class`, or all of them without it."""
    from ktmodels.insights.teaching.class_mastery import sorted_names

    roster = gateway.roster
    if class_name is None:
        return roster
    if class_name not in roster["class"].array:
        classes = [name for name in sorted_names(roster["class"]) if name]
        others = f"Its classes are {listed(classes)}." if classes else "It has none: leave out --class."
        raise MistakeError(f"The course has no class {quoted(class_name)}. {others}")
    return roster[roster["class"] == class_name]


def open_course_run(gateway: "Gateway", model: str | None, **needs: Any) -> "StoredRun":
    if not (named := named_run()):
        note_damaged(gateway.runs.damaged())  # One of them may be the run that would have been chosen.
        run = gateway.runs.choose(model and model_name(model), **needs)
    elif model:
        raise MistakeError("--run and --model both choose a run. Give one of them.")
    elif not (run := gateway.runs.called(named)).offers(needs.get("offering", object)):
        raise MistakeError(
            f"A {run.report.model} run does not give this. Choose another, or leave out --run."
        )
    if warning := run.code_warning:
        note(warning)
    if run == gateway.runs.old_default() and not named:
        note("An earlier release worked out this course's mastery, so it is worked out again first.")
        try:
            run = refresh_with_progress(gateway)
        except UserError as error:
            note(f"That failed, so the earlier run is used. {error}")
    note_run(gateway, run)
    if changes := run.changes_since(gateway.course):
        note(
            f"The course's {' and '.join(changes)} changed after this run was trained. Train again to catch up."
        )
    return run


def note_damaged(damaged: Iterable["Damaged"]) -> None:
    for each in damaged:
        note(each.fault)


def note_run(gateway: "Gateway", run: "StoredRun", purpose: str = "") -> None:
    """Say which run a result comes from."""
    shown = ", which teachers' pages show" if run == gateway.runs.published() else ""
    note(f"Using the run {run.label}{shown}{purpose}.")


def refresh_with_progress(gateway: "Gateway") -> "StoredRun":
    with progress_bar("Refreshing mastery") as progress:
        return gateway.runs.refresh_now(progress)


def as_pairs(_: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    """Callback for a repeated `name=value` option."""
    for text in texts:
        if "=" not in text:
            raise click.BadParameter(f"'{text}' should have the form {parameter.metavar}.")
    return {name.strip(): value.strip() for name, _, value in (text.partition("=") for text in texts)}


def print_table(table: pd.DataFrame) -> None:
    print_parts([table])


def print_parts(parts: Iterable[pd.DataFrame]) -> None:
    if sys.stdout is None:
        raise MistakeError("Standard output is closed, so the table has nowhere to go. Send it to a file.")
    for text in in_pieces(parts):
        # Bytes, since click would take out of text what looks like a terminal's colours.
        click.echo(text.encode(), nl=False)


def write_files(files: Mapping[Path, Content]) -> None:
    """All of them, or none."""
    try:
        save_files(files)
    except OSError as error:
        if is_lack_of_room(error) or isinstance(error, BrokenPipeError):
            raise
        raise MistakeError(
            f"{error.filename} can't be written: {error.strerror}. Choose another place, or close the program "
            "that has it open."
        ) from error


def note(text: str) -> None:
    click.echo(text, err=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    bar: Any
    with click.progressbar(
        length=_BAR_STEPS, label=label, item_show_func=lambda item: item, file=sys.stderr
    ) as bar:

        def advance(step: Step) -> None:
            bar.update(round(step.done * _BAR_STEPS) - bar.pos, step.activity)

        yield advance
