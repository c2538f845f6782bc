import csv
import io

from markdown_it import MarkdownIt

from fairbench.support.tables import Table, render

MARKUP = "=<b>a|b</b> *c* [d](e) `f` \\g_{h} 5% & $i$ #j"
TABLE = Table("Title", ["Name", "Value"], [[MARKUP, -1.5], ["two\nlines\x1b[2J", None]])


def test_markdown_renders_a_cell_as_its_text():
    tokens = MarkdownIt().enable("table").parse(render([TABLE], "markdown"))
    cells = [[(part.type, part.content) for part in token.children] for token in tokens if token.children]
    assert [("text", MARKUP)] in cells


def test_a_spreadsheet_runs_no_formula_and_keeps_numbers():
    assert list(csv.reader(io.StringIO(render([TABLE], "csv"))))[1] == [f"'{MARKUP}", "-1.5"]


def test_latex_html_and_the_terminal_get_text():
    assert r"\textbackslash{}g\_\{h\} 5\% \& \$i\$ \#j" in render([TABLE], "latex")
    assert "&lt;b&gt;a|b" in render([TABLE], "html")
    assert "two lines [2J" in render([TABLE])
