"""One table type and its renderings. Whatever a user typed stays plain text in each of them."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

from tabulate import tabulate

_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?(e[-+]?\d+)?")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "†": r"\dag{}"}
_LATEX |= {
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """An interval or a change, shown small or in brackets."""
    bold: bool = False
    order: float | None = None
    """What a sortable page sorts by."""

    def __str__(self) -> str:
        return f"{self.text} {self.detail}".strip()


@dataclass(frozen=True)
class Table:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    note: str = ""
    labels: int = 1
    """How many leading columns are words. The rest are figures."""
    grouped: bool = False
    """Whether the first column names groups of rows, and is shown once for each."""

    def cells(self, repeat_groups: bool = False) -> list[list[Cell]]:
        rows = [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in self.rows]
        if self.grouped and not repeat_groups:
            return [[Cell("") if i and r[0] == rows[i - 1][0] else r[0], *r[1:]] for i, r in enumerate(rows)]
        return rows


def number(value: float | None, signed: bool = False, decimals: int = 2) -> str:
    return "n/a" if value is None else f"{value:{'+' if signed else ''}z.{decimals}f}"


def bounds(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return ""
    decimals = 1 if high - low >= 2 else 2 if high - low >= 0.1 or high == low else 3
    return f"[{number(low, decimals=decimals)}, {number(high, decimals=decimals)}]"


def printable(text: str) -> str:
    """One line, without control characters or anything else that XML and terminals choke on."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]", " ", text)


def markdown_text(text: str) -> str:
    escaped = re.sub(
        r"[\\`*|~$!]|(?<![^\W_])_|_(?![^\W_])|\[(?![-+\d., ]+\](?![(:]))|^[#+-](?= )",
        r"\\\g<0>",
        printable(text),
    )
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in printable(text))


def _grid(table: Table, headers: Sequence[str], rows: Sequence[Sequence[str]], style: str) -> str:
    sides = ["left" if index < table.labels else "right" for index in range(len(headers))]
    return tabulate(rows, headers, style, disable_numparse=True, colalign=sides if rows else None)


def as_text(table: Table) -> str:
    rows = [[printable(str(cell)) for cell in row] for row in table.cells()]
    grid = _grid(table, [printable(header) for header in table.headers], rows, "simple")
    return "\n".join(filter(None, [printable(table.title), grid, printable(table.note)]))


def as_markdown(table: Table) -> str:
    def render(cell: Cell) -> str:
        text = markdown_text(cell.text)
        return f"{f'**{text}**' if cell.bold else text} {markdown_text(cell.detail)}".strip()

    rows = [[render(cell) for cell in row] for row in table.cells()]
    grid = _grid(table, [markdown_text(header) for header in table.headers], rows, "pipe")
    return "\n\n".join(filter(None, [f"### {markdown_text(table.title)}", grid, markdown_text(table.note)]))


def as_latex(table: Table) -> str:
    """Needs the booktabs and graphicx packages."""

    def render(cell: Cell) -> str:
        text = rf"\textbf{{{latex_text(cell.text)}}}" if cell.bold else latex_text(cell.text)
        return text + (rf" {{\scriptsize {latex_text(cell.detail)}}}" if cell.detail else "")

    columns = "l" * table.labels + "r" * (len(table.headers) - table.labels)
    lines = [
        r"\begin{table*}",
        r"\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
    ]
    lines += [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        " & ".join(map(latex_text, table.headers)) + r" \\",
    ]
    for index, row in enumerate(table.cells()):
        lines += [r"\midrule"] if not index or (table.grouped and row[0].text) else []
        lines.append(" & ".join(map(render, row)) + r" \\")
    caption = latex_text(f"{table.title}. {table.note}".strip())
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", rf"\caption{{{caption}}}", r"\end{table*}"])


def as_csv(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(value: object) -> str:
        text = "" if value is None else printable(str(value))
        if _NUMBER.fullmatch(text):
            return text
        # Spreadsheets in many locales split on semicolons too.
        return re.sub(r"(^|;)(?=[\s\"]*[-+=@])", r"\1'", text)

    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(
        [inert(value) for value in row] for row in (headers, *rows)
    )
    return out.getvalue()


def render(tables: Sequence[Table], lines: Sequence[str], style: str) -> str:
    """Tables and then sentences, for a terminal (`table`) or as `markdown`."""
    if style == "markdown":
        return "\n\n".join([*map(as_markdown, tables), *map(markdown_text, lines)]) + "\n"
    return "\n\n".join([*map(as_text, tables), "\n".join(map(printable, lines))]).strip() + "\n"
