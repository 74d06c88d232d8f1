"""A figure as a PDF or SVG file for a paper: all vector, on white, with whole names, a key and its source."""

import io
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import plotly.graph_objects as go
from matplotlib.figure import Figure
from matplotlib.patheffects import Normal
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from ktmodels.data.saving import save_files
from ktmodels.errors import UserError
from ktmodels.plots.captions import Caption, file_stem
from ktmodels.plots.paper import ticks
from ktmodels.plots.paper.key import Foot
from ktmodels.plots.paper.labels import Labels
from ktmodels.plots.paper.lettering import INK, is_true_type, lacking, lettering, printable
from ktmodels.plots.paper.marks import Marks, draw_shapes
from ktmodels.plots.paper.panels import INCH, Sheet

if TYPE_CHECKING:
    from ktmodels.training.run import Run

# Without their dates, the same figure is the same bytes.
_FORMATS = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_WIDTHS = 3, 20  # inches
_NO_FONT = (
    "The computer that made this PDF has no font for some of its letters. Use the SVG file, or install one there, "
    "such as Debian's fonts-noto-cjk for Chinese, Japanese and Korean."
)

_logger = logging.getLogger(__name__)


def save(
    figure: go.Figure,
    path: str | Path,
    *,
    run: "Run | None" = None,
    data: str = "",
    width: float | None = None,
) -> Path:
    """Write `figure` to `path`, which ends in .pdf or .svg, and return the path.

    In a folder, it is a PDF that is named after the figure. The line under the figure names the `run` and the
    `data`, such as "Simulated data" or a data set's credit. `width` is in inches: by default 3.3 for one plain
    chart and 6.5 for any other. A figure whose names can't be read at that width is made wider.
    """
    path, report = Path(path), run and run.report
    if path.is_dir():
        path /= f"{file_stem(Caption.read(figure).title or 'figure', report.model if report else '')}.pdf"
    changed = "" if not report or report.default_settings else ", not its default settings"
    source = [f"Run: {report.model}, seed {report.seed}{changed}" if report else "", data]
    save_files({path: content(figure, path.suffix.removeprefix(".").lower(), source, width)})
    return path


def figure_files(figures: Mapping[str, go.Figure], *source: str) -> dict[str, bytes]:
    """Give the contents of a PDF and an SVG file for each of `figures`, by name, with their `source` under each."""
    return {
        f"{name}.{kind}": content(figure, kind, source)
        for name, figure in figures.items()
        for kind in _FORMATS
    }


def content(figure: go.Figure, kind: str, source: Sequence[str] = (), width: float | None = None) -> bytes:
    """Give the file of `figure`, of the `kind` pdf or svg. Its title and `source` stand in a line under it."""
    if kind not in _FORMATS:
        raise UserError("A figure is saved as PDF or SVG. End the file's name with .pdf or .svg.")
    if width is not None and not _WIDTHS[0] <= width <= _WIDTHS[1]:
        raise UserError(f"A figure's width is in inches, from {_WIDTHS[0]} to {_WIDTHS[1]}.")
    with redrawn(figure, source, width, embeds_fonts=kind == "pdf") as (drawn, box):
        drawn.savefig(file := io.BytesIO(), format=kind, metadata=_FORMATS[kind], bbox_inches=box)
    return file.getvalue()


@contextmanager
def redrawn(
    figure: go.Figure, source: Sequence[str] = (), width: float | None = None, *, embeds_fonts: bool = False
) -> Iterator[tuple[Figure, Bbox]]:
    """Give `figure` in Matplotlib, as `content` writes it, and the box in inches that holds all of it."""
    caption = Caption.read(figure)
    about = printable(" · ".join(filter(None, [caption.title, *source])))
    with lettering(f"{json.loads(figure.to_json())}{about}") as families:
        sheet = Sheet(figure, width and width * INCH)
        foot = _draw(sheet, caption)
        foot.note(about)
        texts = [text for text in sheet.drawn.findobj(Text) if text.get_visible() and text.get_text()]
        if embeds_fonts and lacking("".join(text.get_text() for text in texts), families):
            _logger.warning(_NO_FONT)
            foot.note(_NO_FONT)
        if embeds_fonts and not all(map(is_true_type, families)):
            # Matplotlib would call such a font TrueType in the PDF, which strict readers refuse. So draw its outlines.
            for text in (text for text in texts if lacking(text.get_text())):
                text.set_path_effects([Normal()])
        box = Bbox.union([_extent(sheet), Bbox([(0, foot.top), (foot.width, 0)])])
        yield sheet.drawn, Bbox(box.get_points() / INCH)


def _draw(sheet: Sheet, caption: Caption) -> Foot:
    marks, labels = Marks(sheet), Labels(sheet)
    sheet.set_limits()
    ticks.set_rows(sheet)
    labels.write_outside("x")
    sheet.lay_out()
    ticks.set_columns(sheet)
    labels.write_outside("y")
    sheet.lay_out()
    draw_shapes(sheet)
    labels.write_inside(marks.labels)
    foot = Foot(sheet, _extent(sheet).y0)
    foot.colour_bars(marks.scales.values())
    foot.key(caption.key | labels.key)
    foot.note("\n".join(filter(None, [*labels.remarks, caption.note])), INK)
    return foot


def _extent(sheet: Sheet) -> Bbox:
    """The sheet, and any text that reaches past it."""
    texts = [text for panel in sheet.panels.values() for text in panel.axes.texts]
    return Bbox.union([sheet.drawn.bbox, *(text.get_window_extent().padded(1) for text in texts)])
