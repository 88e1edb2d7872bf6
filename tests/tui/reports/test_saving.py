import csv
import re
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from engine.comparison import compare, load_runs
from engine.errors import UserError
from engine.store import History, Sample, SampleSet, list_models
from tests.engine.comparison.runs import make_saved_run
from tests.factories import make_random_snapshot
from tui.reports.chart import MAX_RUN_COUNT, PANEL_HEIGHT, assign_line_styles, build_charts
from tui.reports.saving import ReportOptions, export_runs, save_comparison
from tui.reports.tables import COLUMN_GAP, build_tables

MARKUP = """=1</style><script>x</script>&amp;"'{{7*7}}"""


def read_svg_text(svg):
    return " ".join(ElementTree.parse(svg).getroot().itertext())


@pytest.mark.parametrize("others", [0, 1])
def test_users_text_stays_text_and_nothing_is_fetched(tmp_path, others):
    dirty = MARKUP + "\x1b[31m\x00\uffff"
    stages = (SampleSet(0, (Sample("PRIVATE", 1, dirty),)),)
    card = {"corpus": dirty, "device": dirty, "preset": dirty, "plan": {dirty: dirty}}
    run = make_saved_run(
        MARKUP, 1, make_random_snapshot(voices=(dirty,)), stages, sample="PRIVATE", **card
    )
    runs = [run, make_saved_run("b")][: 1 + others]
    export_runs(runs, tmp_path / "r.html", options=ReportOptions(prompt=MARKUP))
    html = (tmp_path / "r.html").read_text("utf-8")
    page = LexborHTMLParser(html)
    assert not page.css("script, link, img, iframe, [src], [href]")
    assert not re.search(r"url\(|@import|\x1b|PRIVATE", html)
    quotes = [quote.text() for quote in page.css("blockquote")]
    assert len(quotes) >= len(runs)
    assert all(quote.startswith(MARKUP) for quote in quotes)
    assert page.body.text().count(MARKUP) >= 6
    export_runs(runs, tmp_path / "r.svg")
    assert MARKUP in read_svg_text(tmp_path / "r.svg")


@pytest.mark.parametrize(
    "name", [MARKUP, r"a|b\|c", "# *a* _b_ `c` ~~d~~", "1. ![a](b) <i>", "- www.a.example"]
)
def test_markdown_has_the_runs_and_their_groups_and_names_stay_text(tmp_path, name):
    runs = [
        make_saved_run(name, 1),
        make_saved_run("repeat", 1.1, seed=2),
        make_saved_run("wide", 1.5, plan={"hidden": 9}),
    ]
    save_comparison(compare(runs), tmp_path / "table.md")
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    page = LexborHTMLParser(parser.render((tmp_path / "table.md").read_text("utf-8")))
    run_rows, group_rows = (
        [[cell.text() for cell in row.css("td")] for row in table]
        for table in (body.css("tr") for body in page.css("tbody"))
    )
    assert [row[0] for row in run_rows] == [name, "repeat", "wide"]
    assert [group_rows[0][0], *group_rows[0][2:]] == [name, "2", "1.515 best", "0.144"]
    assert page.css_first("body > p").text().startswith(f"{name} predicts")
    assert not page.css("td *, p *")


def test_no_cell_of_a_table_is_a_formula(tmp_path):
    runs = [make_saved_run(name, preset=name) for name in ("=A1", "@b;=1", "-é")]
    save_comparison(compare(runs), tmp_path / "table.csv")
    export_runs(runs, tmp_path / "history.csv")
    text = (tmp_path / "table.csv").read_text("utf-8")
    assert text.startswith("\ufeff") and '"\'@b;=1"' in text
    table, history = (
        list(csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines()))
        for name in ("table.csv", "history.csv")
    )
    names = ["'=A1", "'@b;=1", "'-é"]
    assert [row["name"] for row in table] == [row["preset"] for row in table] == names
    assert [row["name"] for row in history[::11]] == names
    assert float(table[0]["valid_bits_per_character"]) == pytest.approx(1.4427, abs=1e-4)


def test_a_curve_lies_where_its_ticks_say():
    halved = make_saved_run("pieces", 2.0, valid_tokens=1250)
    (chart,) = build_charts(compare([make_saved_run("a"), halved]), None)
    assert (chart.axis, chart.unit) == ("steps", "bits per character")
    for panel in chart.panels:
        (y0, low), *_, (y1, high) = ((y, float(label)) for y, label in panel.y_ticks)
        assert 0 <= y1 < y0 <= PANEL_HEIGHT
        for line in panel.lines[1:]:
            x, y = line.best
            assert low + (y - y0) / (y1 - y0) * (high - low) == pytest.approx(1.4427, abs=0.002)
            assert (x, "100") == panel.x_ticks[-1]


def test_runs_on_other_text_get_a_separate_chart_with_a_caption(tmp_path):
    runs = [make_saved_run("a"), make_saved_run("b", held_out_digest="c" * 64), make_saved_run("c")]
    assert [len(chart.legend) for chart in build_charts(compare(runs), "time")] == [3, 3]
    export_runs(runs, tmp_path / "r.svg")
    assert "different held-out text" in read_svg_text(tmp_path / "r.svg")


def test_every_run_has_its_own_marker_and_dashes_up_to_the_limit(tmp_path):
    runs = [make_saved_run(str(number)) for number in range(MAX_RUN_COUNT + 1)]
    assert (
        len({(style.marker, style.dashes) for style in assign_line_styles(runs[1:]).values()})
        == MAX_RUN_COUNT
    )
    with pytest.raises(UserError, match="up to 30"):
        export_runs(runs, tmp_path / "r.svg")


@pytest.mark.parametrize(("count", "width"), [(3, 80), (20, 80), (20, 40), (20, 200)])
def test_tables_fit_their_width_and_lose_nothing(count, width):
    runs = [
        make_saved_run(f"run-number-{n}", 1 + n / 10, plan={"hidden": 7000 + n})
        for n in range(count)
    ]
    tables = build_tables(compare(runs), width)
    for table in tables:
        widths = [max(len(cell.text) for cell in column) for column in zip(*table, strict=True)]
        assert sum(widths) + COLUMN_GAP * (len(widths) - 1) <= width
    cells = {cell.text for table in tables for row in table for cell in row}
    assert {"1.443 best", *(str(7000 + n) for n in range(count))} <= cells


@pytest.mark.parametrize("suffix", [".html", ".SVG", ".csv"])
def test_existing_file_requires_replace_file(tmp_path, suffix):
    (path := tmp_path / f"mine{suffix}").write_text("mine")
    with pytest.raises(UserError, match="exists already"):
        export_runs([make_saved_run("a")], path)
    with pytest.raises(UserError, match="exists already"):
        save_comparison(compare([make_saved_run("a")]), path)
    assert path.read_text() == "mine"
    export_runs([make_saved_run("a")], path, replace_file=True)
    assert path.read_text("utf-8") != "mine"


def test_a_run_with_no_curve_has_a_report_and_no_chart(tmp_path):
    run = make_saved_run("a")
    run = replace(run, model=replace(run.model, history=History()))
    assert "no samples" in export_runs(
        [run], tmp_path / "r.html", options=ReportOptions(include_samples=False)
    )
    assert not LexborHTMLParser((tmp_path / "r.html").read_text("utf-8")).css("figure, blockquote")
    with pytest.raises(UserError, match="no curve"):
        export_runs([run], tmp_path / "r.svg")


def test_what_the_first_release_stored_compares_and_reports(home, tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "stored" / "version-1", home)
    runs = {run.name: run for run in load_runs([entry.path for entry in list_models()])}
    comparison = compare([runs["char"], runs["subword"]])
    assert (comparison.best.name, comparison.differences["level"]) == ("char", ("char", "subword"))
    assert "no bits per character for word" in compare([runs["char"], runs["word"]]).reasons[0]
    for selected_runs in (list(runs.values()), *([run] for run in runs.values())):
        export_runs(selected_runs, tmp_path / "r.html", replace_file=True)
        page = LexborHTMLParser((tmp_path / "r.html").read_text("utf-8"))
        assert page.css("figure polyline") and page.css("blockquote")
        assert all(run.name in page.body.text() for run in selected_runs)
