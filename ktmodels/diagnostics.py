"""What logs say of a fault: where in the code it was, and no value from the data.

An error's message can quote any cell, so a word of it is kept only if the code on the stack spells it too, or if
it is one of those that Python and compiled libraries use. Every other word, and every number, becomes “…”.
"""

import io
import logging
import platform
import re
import sys
import threading
import traceback
import warnings
from collections.abc import Iterable, Iterator
from importlib.metadata import PackageNotFoundError, version
from types import CodeType, FrameType
from typing import Any, TextIO

_LEFT_OUT = "…"
_QUOTE_OR_WORD = re.compile(r"(?<!\w)'[^']*'|\"[^\"]*\"|“[^”]*”|(?:[\w@]|(?<=\w)[.-](?=\w))+")
_WORD = re.compile(r"[^\W\d]\w*")
_USUAL_WORDS = """
    a access all allocate allocated an and any are argument arguments array arrays as assertion at attribute
    available axis base be between bool bounds broadcast busy by bytes call callable can cannot capacity cast
    closed column columns constraint convert could CPU cpu CUDA cuda data database defined denied depth device
    devices dict dimension dimensions directory disk divide division does domain driver dtype empty
    encountered end Errno error exceeded exist exists Expected expected failed file float float32 float64 for
    found free from full function given got GPU has have illegal image in index indices infinity input
    instances int int32 int64 integer into Invalid invalid is iterable kernel key keyword left length list
    literal locked log mat1 mat2 match math matrix maximum memory missing module MPS multiplied must named NaN
    nan No no NoneType None not object of on one only open operand operands operation or out overflow
    Permission positional range recursion required same scalar sequence shape shapes singular size space str
    string subscriptable such support supported syntax table takes tensor tensors The the to together too
    Tried tuple type types Unable unable unexpected unhashable UNIQUE unpack unsupported value values was were
    with zero
"""
_PACKAGES = ("masterylens", "numpy", "pandas", "pyarrow", "torch", "streamlit")
# Why a sign-in failed is for whoever runs the server to read, and no course is open then.
_OF_SIGN_IN = "streamlit.web.server.starlette.starlette_auth_routes"


def bug_report(error: BaseException) -> str:
    """The traceback of this `error` and of its causes, without values, and the versions that it came from."""
    parts = [
        f"Traceback (most recent call last):\n{''.join(traceback.format_tb(each.__traceback__))}{_summary(each)}"
        for each in reversed(_with_causes(error))
    ]
    return "\n\nThat led to this:\n\n".join(parts) + f"\n\nValues are left out, as {_LEFT_OUT}. {_versions()}"


def keep_data_out_of_logs(*, of_a_job: bool = False) -> None:
    """From now on, this process reports errors and warnings without values.

    The log `of_a_job` is stored, so it has only the place in the code of whatever else is printed or logged.
    What compiled libraries write there themselves stays, such as the reason for a crash.
    """
    log = sys.stderr

    def report(error: BaseException | None) -> None:
        if error is not None and not isinstance(error, SystemExit):
            print(bug_report(error), file=log, flush=True)

    def warn(message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any) -> None:
        said = _without_values(str(message), (frame for frame, _ in traceback.walk_stack(sys._getframe())))
        print(f"{filename}:{lineno}: {category.__name__}: {said}", file=log, flush=True)

    sys.excepthook = lambda _, error, __: report(error)
    threading.excepthook = lambda fault: report(fault.exc_value)
    sys.unraisablehook = lambda fault: report(fault.exc_value)
    warnings.showwarning = warn  # type: ignore[assignment]
    logging.setLogRecordFactory(_log_record)
    if of_a_job:
        logging.basicConfig(stream=log, format="%(pathname)s:%(lineno)d: %(name)s logged a %(levelname)s")
        sys.stdout = sys.stderr = _Places(log)


class _Places(io.TextIOBase):
    """Stands in for a stream, and notes once each line of code that writes to it."""

    encoding = "utf-8"

    def __init__(self, log: TextIO) -> None:
        self._log, self._seen = log, set[str]()

    def write(self, text: str) -> int:
        caller = sys._getframe(1)
        if (place := f"{caller.f_code.co_filename}:{caller.f_lineno}") not in self._seen:
            self._seen.add(place)
            print(f"{place}: printed text, which is left out", file=self._log, flush=True)
        return len(text)

    def fileno(self) -> int:
        return self._log.fileno()


def _log_record(*arguments: Any, **options: Any) -> logging.LogRecord:
    record = logging.LogRecord(*arguments, **options)
    if record.name == _OF_SIGN_IN:
        return record
    if record.exc_info and (error := record.exc_info[1]):
        record.exc_info, record.exc_text = None, bug_report(error)
    if isinstance(record.msg, BaseException):
        record.msg = _summary(record.msg)
    if isinstance(record.args, tuple):
        record.args = tuple(
            _summary(each) if isinstance(each, BaseException) else each for each in record.args
        )
    return record


def _with_causes(error: BaseException) -> list[BaseException]:
    found = [error]
    for each in found:
        cause = each.__cause__ or (None if each.__suppress_context__ else each.__context__)
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        found += [other for other in (cause, *members) if other is not None and other not in found]
    return found


def _summary(error: BaseException) -> str:
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    code = getattr(error, "sqlite_errorname", None) or (isinstance(error, OSError) and error.errno)
    return f"{type(error).__name__}{f' [{code}]' if code else ''}: {_without_values(str(error), frames)}"


def _without_values(message: str, frames: Iterable[FrameType]) -> str:
    spelled = {text for frame in frames for text in _texts_in(frame.f_code)} | {*_USUAL_WORDS.split()}
    words = {word for text in spelled for word in _WORD.findall(text)}

    def kept(found: re.Match[str]) -> str:
        text = found[0]
        if text[0] in "'\"“":
            return text if text[1:-1] in spelled and _WORD.search(text) else text[0] + _LEFT_OUT + text[-1]
        return text if text in words else _LEFT_OUT

    # A printed table would still show how many cells it has, and fill the log.
    return re.sub(rf"{_LEFT_OUT}(?:[^\w'\"“”]+{_LEFT_OUT})+", _LEFT_OUT, _QUOTE_OR_WORD.sub(kept, message))


def _texts_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        for each in constant if isinstance(constant, tuple) else [constant]:
            # Not docstrings, whose examples have names.
            if isinstance(each, str) and "\n" not in each.strip():
                yield each


def _versions() -> str:
    found = [f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"]
    for package in _PACKAGES:
        try:
            found.append(f"{package} {version(package)}")
        except PackageNotFoundError:
            continue
    return ", ".join(found) + "."
