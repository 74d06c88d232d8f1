import inspect
import io
import pkgutil
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import matplotlib as mpl
import numpy as np
import plotly.graph_objects as go
import pytest
from defusedxml.ElementTree import fromstring
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from ktmodels import plots
from ktmodels.errors import UserError
from ktmodels.plots import palette, studies
from ktmodels.plots.captions import Caption, file_stem
from ktmodels.plots.files import content, redrawn
from ktmodels.plots.paper import lettering
from ktmodels.plots.paper.marks import number_text
from ktmodels.plots.text import as_typed, in_figure
from tests.conftest import CHECKOUT, missing
from tests.plots import gallery

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def figures():
    return gallery.teachers_figures(gallery.manual()) | gallery.research_figures(gallery.manual())


def squeezed(text):
    return "".join(text.split())


def printed(drawn):
    """Save it as SVG, and give that with the texts that were drawn."""
    texts, draw = [], Text.draw
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", lambda text, renderer: (texts.append(text), draw(text, renderer)))
        drawn.savefig(svg := io.BytesIO(), format="svg")
    return fromstring(svg.getvalue()), [text for text in texts if text.get_visible() and text.get_text()]


def faults_in_print(figure):
    with redrawn(figure, ["Simulated data"]) as (drawn, page):
        svg, texts = printed(drawn)
        boxes = np.array([Text.get_window_extent(text).extents for text in texts])
    written = squeezed("".join(text.get_text() for text in texts))
    # A text's box has some air above and below its letters.
    lows, highs = boxes[:, :2] + 0.8, boxes[:, 2:] - 0.8
    overlaps = np.triu(((lows[:, None] < highs) & (highs[:, None] > lows)).all(axis=2), 1)
    clipped = ((lows < 72 * page.min) | (highs > 72 * page.max)).any(axis=1)
    names = [trace.name for trace in figure.data] + [note.text for note in figure.layout.annotations]
    for axis in (*figure.select_xaxes(), *figure.select_yaxes()):
        if axis.ticktext is not None and np.array_equal(axis.tickvals, range(len(axis.ticktext))):
            names += list(axis.ticktext)
    return {
        "bitmaps": svg.findall(".//{*}image"),
        "cut": [name for name in names if name and squeezed(as_typed(name)) not in written]
        + ["…"] * ("…" in written),
        "overprinted": [(texts[a].get_text(), texts[b].get_text()) for a, b in np.argwhere(overlaps)],
        "clipped": [text.get_text() for text in np.array(texts)[clipped]],
        "tiny": [text.get_text() for text in texts if text.get_fontsize() < 6],
        "too wide": page.width > 6.6,
        "no source": "Simulateddata" not in written,
    }


def looks(mark):
    """The colours and symbols of a trace or a shape."""
    given = mark.to_plotly_json()
    marker, line = given.get("marker", {}), given.get("line", {})
    parts = [
        marker.get("color"),
        marker.get("symbol"),
        line.get("color"),
        line.get("dash"),
        given.get("fillcolor"),
    ]
    values = {str(each) for part in parts for each in np.ravel(part) if isinstance(each, str)}
    return values - {"circle", "solid", "rgba(0, 0, 0, 0)"}


def unkeyed(figure):
    marks = [trace for trace in figure.data if trace.type not in ("heatmap", "contour")]
    marks += [shape for shape in figure.layout.shapes if not (figure.layout.meta or {}).get("to_scale")]
    key = [go.Scatter(**mark) for mark in Caption.read(figure).key.values()] + [
        mark for mark in marks if mark.name
    ]
    # Plain rules and stripes only part the rows and columns.
    ruling = {palette.RULE, palette.NEUTRAL}
    used = [looks(mark) - ruling if isinstance(mark, go.layout.Shape) else looks(mark) for mark in marks]
    # A mark on one row has that row's name, and the key has its form in grey.
    if figure.layout.yaxis.tickvals is not None and all(
        trace.type == "scatter" and len(set(trace.y)) == 1 and not trace.name for trace in figure.data
    ):
        used = [{palette.NEUTRAL}]
    found = set().union(*used) - set().union(*map(looks, key))
    for trace in figure.data:
        scaled = trace if trace.type in ("heatmap", "contour") else trace.marker
        owner = figure.layout.coloraxis if scaled.coloraxis else scaled
        colours = {colour for _, colour in owner.colorscale or []}
        if not (owner.colorbar.title.text or trace.name) and (
            trace.type != "heatmap" or np.isfinite(trace.z).any()
        ):
            found |= colours - set().union(*map(looks, key))
    return found


@slow
def test_the_sweep_has_every_public_figure(figures):
    public = {
        name
        for module in pkgutil.iter_modules(plots.__path__)
        for name, member in vars(import_module(f"ktmodels.plots.{module.name}")).items()
        if inspect.isfunction(member)
        and member.__module__.startswith("ktmodels")
        and member.__annotations__.get("return") is go.Figure
        and name[0] != "_"
    }
    assert public - {"captioned", "noted", "graph_figure"} == {name.split(",")[0] for name in figures}


@slow
def test_every_figure_has_a_title_and_a_key_for_every_mark(figures):
    assert {name: found for name, figure in figures.items() if (found := unkeyed(figure))} == {}
    assert [name for name, figure in figures.items() if not Caption.read(figure).title] == []


@slow
def test_every_figure_is_vector_and_legible_with_whole_names(figures):
    faults = {
        (name, kind): found
        for name, figure in figures.items()
        for kind, found in faults_in_print(figure).items()
        if found
    }
    assert faults == {}


@slow
def test_a_pdf_goes_into_latex_with_its_fonts(figures, tmp_path):
    if not shutil.which("pdflatex"):
        missing("pdflatex is not on the PATH")
    path = plots.save(figures["class_heatmap"], tmp_path, run=gallery.manual().run)
    assert path.name == "class-mastery-lt-mkt.pdf"
    pdf = path.read_bytes()
    assert b"/FontFile2" in pdf
    assert not re.search(rb"/Type3|/Subtype /Image", pdf)
    body = rf"\begin{{document}}\noindent\includegraphics{{{path.name}}}\end{{document}}"
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage[margin=1in]{{geometry}}\usepackage{{graphicx}}{body}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, text=True, input=""
    )
    assert done.returncode == 0
    assert not re.search("Overfull|warning", done.stdout)


@slow
def test_a_difference_has_room_on_both_sides_of_zero(figures):
    drawn = next(figure for name, figure in figures.items() if "difference" in name)
    low, high = drawn.layout.xaxis2.range
    assert low < 0 < high


@slow
def test_points_and_bars_are_the_table_s():
    table = gallery.manual().results["differences"]
    rows = table.query("metric == 'auc'")
    with redrawn(studies.differences(table)) as (drawn, _):
        left = drawn.axes[0]
        assert [label.get_text() for label in left.get_yticklabels()] == rows["label"].tolist()
        assert left.get_ylim() == (1.5, -0.5)
        for place, row in enumerate(rows.itertuples()):
            bar, point = left.collections[2 * place : 2 * place + 2]
            assert bar.get_segments()[0].ravel() == pytest.approx([row.low, place, row.high, place])
            assert point.get_offsets().tolist() == [[row.value, place]]


@slow
def test_the_manual_s_example_saves_a_file(tmp_path, monkeypatch):
    (example,) = re.findall(
        r"```python\n(.*?)```", (CHECKOUT / "docs/reference/figures.md").read_text("utf-8"), re.DOTALL
    )
    monkeypatch.chdir(tmp_path)
    exec(example.replace("sample_data", (CHECKOUT / "sample_data").as_posix()).replace(".pdf", ".svg"), {})
    written = " ".join(fromstring((tmp_path / "graph.svg").read_bytes()).itertext())
    assert all(text in written for text in ("Fractions", "Mastery", "Run: lens, seed 0", "Simulated data"))


@slow
def test_a_crowd_of_named_points_is_numbered():
    x, y = np.random.default_rng(0).normal(size=(2, 70))
    names = [f"A concept with the number {number}" for number in range(70)]
    figure = go.Figure(go.Scatter(x=x, y=y, mode="markers+text", text=names, textposition="top center"))
    assert not any(faults_in_print(figure).values())
    assert "70:Aconceptwiththenumber69" in squeezed("".join(fromstring(content(figure, "svg")).itertext()))


def colours_at(figure, places):
    with redrawn(figure) as (drawn, _):
        canvas = FigureCanvasAgg(drawn)
        canvas.draw()
        pixels = np.asarray(canvas.buffer_rgba())[::-1, :, :3]
        return [
            f"#{bytes(pixels[int(y), int(x)]).hex()}" for x, y in drawn.axes[0].transData.transform(places)
        ]


def test_cells_have_their_values_colours_and_an_empty_one_is_white():
    scale = [(0, "#ff0000"), (0.495, "#ff0000"), (0.495, "#0000ff"), (1, "#0000ff")]
    cells = go.Heatmap(z=[[0.494, 0.494, 0.496], [np.nan, 1, 0]], x0=5, colorscale=scale, zmin=0, zmax=1)
    figure = go.Figure(cells, {"template": "plotly_dark", "yaxis": {"showgrid": False}})
    red, blue = "#ff0000", "#0000ff"
    assert colours_at(figure, [(x, y) for y in (0, 1) for x in (5, 6, 7)]) == [
        red,
        red,
        blue,
        "#ffffff",
        blue,
        red,
    ]


def test_bars_are_stacked_or_side_by_side():
    bars = [go.Bar(x=["a"], y=[1], marker_color="#ff0000"), go.Bar(x=["a"], y=[2], marker_color="#0000ff")]
    assert colours_at(go.Figure(bars, {"barmode": "stack"}), [(0, 0.9), (0, 2.9)]) == ["#ff0000", "#0000ff"]
    assert colours_at(go.Figure(bars), [(-0.2, 0.9), (-0.2, 1.1), (0.2, 1.9)]) == [
        "#ff0000",
        "#ffffff",
        "#0000ff",
    ]


def test_contours_filled_shapes_and_webgl_points_are_vector():
    hill = -np.hypot(*np.mgrid[-5:6, -5:6])
    scale, levels = [(0, "#ffffff"), (1, "#0000ff")], {"start": -3, "end": -1, "size": 1}
    figure = go.Figure(
        [go.Contour(z=hill, colorscale=scale, contours=levels), go.Scattergl(x=[1, 9], y=[9, 9])]
    )
    figure.add_shape(type="path", path="M 0,0 L 3,0 Q 3,3 0,3 Z", fillcolor="#ff0000")
    assert colours_at(figure, [(1, 1), (5, 5)]) == ["#ff0000", "#0000ff"]
    assert b"<image" not in content(figure, "svg")


@pytest.mark.parametrize("true_type", [True, False])
def test_letters_come_from_the_computer_s_fonts_or_the_pdf_says_so(true_type, tmp_path, monkeypatch, caplog):
    letter, name = "\U00030000" if true_type else "\U00030001", f"Rare {true_type}"
    figure = go.Figure(go.Scatter(x=[1], y=[1], name=letter))
    monkeypatch.setattr(lettering, "findSystemFonts", lambda: list(map(str, tmp_path.iterdir())))
    monkeypatch.setattr(lettering, "_other_families", lettering._other_families.__wrapped__)
    assert letter in content(figure, "svg").decode()
    assert not caplog.text
    with redrawn(figure, embeds_fonts=True) as (drawn, _):
        assert "has no font" in drawn.texts[-1].get_text()
    assert "fonts-noto-cjk" in caplog.text

    font, pen = (
        FontBuilder(1000, isTTF=true_type),
        TTGlyphPen(None) if true_type else T2CharStringPen(900, None),
    )
    pen.moveTo((0, 0)), pen.lineTo((0, 700)), pen.lineTo((700, 0)), pen.closePath()
    names = [".notdef", "rare"]
    font.setupGlyphOrder(names)
    font.setupCharacterMap({ord(letter): "rare"})
    if true_type:
        font.setupGlyf(dict.fromkeys(names, pen.glyph()))
    else:
        font.setupCFF("Rare", {}, dict.fromkeys(names, pen.getCharString()), {})
    font.setupHorizontalMetrics(dict.fromkeys(names, (900, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": name, "styleName": "Regular", "psName": "Rare"})
    font.setupOS2(sTypoAscender=800, sTypoDescender=-200)
    font.setupPost()
    font.save(tmp_path / "rare.otf")
    monkeypatch.setattr(lettering.fontManager, "ttflist", list(lettering.fontManager.ttflist))
    caplog.clear()
    assert (b"+Rare" in content(figure, "pdf")) == true_type
    assert "has no font" not in caplog.text


def test_a_file_is_the_same_whatever_the_notebook_s_style_and_other_threads():
    figure = go.Figure(go.Scatter(x=[1, 2], y=[3, 4], name="A line"))
    plain = content(figure, "pdf")
    with mpl.style.context("dark_background"), ThreadPoolExecutor() as threads:
        assert set(threads.map(content, [figure] * 3, ["pdf"] * 3)) == {plain}


def test_mistakes_are_refused_before_a_file_is_written(tmp_path):
    figure = go.Figure(go.Scatter(x=[1], y=[1]))
    for mistake, cure in (
        (lambda: plots.save(figure, tmp_path / "a.png"), r"\.pdf or \.svg"),
        (lambda: plots.save(figure, tmp_path / "a.pdf", width=600), "in inches"),
        (lambda: plots.save(go.Figure(go.Pie(values=[1])), tmp_path / "a.pdf"), "A pie trace can't be saved"),
    ):
        with pytest.raises(UserError, match=cure):
            mistake()
    assert list(tmp_path.iterdir()) == []


@settings(max_examples=60, derandomize=True)
@given(st.text('ab <>&$"…;#/\\数é') | st.text(), st.none() | st.integers(2, 6))
def test_what_is_cut_for_the_page_is_whole_again_on_paper(text, width):
    assert as_typed(f"<b>{in_figure(text, width)}</b>") == text
    assert lettering.Words.of(f"<b>{in_figure(text, width)}</b>")[::2] == (
        lettering.printable(text),
        "bold",
        None,
    )


def test_a_file_s_name_is_safe_and_short():
    assert file_stem("../Year 9: $cience_", "", "数" * 99, "Zoë") == f"year-9-cience-{'数' * 20}-zoë"


@pytest.mark.parametrize(
    ("value", "form", "text"),
    [
        (0.5, ".1~%", "50%"),
        (0.525, ".1~%", "52.5%"),
        (-2.0, "d", "−2"),
        (10.0, "+", "+10"),
        (-1e-17, ".2f", "0.00"),
    ],
)
def test_numbers_are_written_as_plotly_does(value, form, text):
    assert number_text(value, form) == text
