"""A section of a report, as plain data. The page, tables.md and tables.tex all render the same sections."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from biasbench.report.charts.shapes import Chart
from biasbench.tables import Table


class Audience(enum.Enum):
    """Whom a section is for. The value heads its group in the page's contents."""

    RELEASE = "For a release"
    RESEARCH = "For research"


@dataclass(frozen=True)
class Finding:
    """A short paragraph with a heading."""

    topic: str
    text: str


@dataclass(frozen=True)
class Folded:
    """A table or a chart of which the page shows only the title, until the reader opens it."""

    content: Table | Chart


Part = Table | Chart | Folded | str
"""Something in the body of a section. A string is a subheading."""


@dataclass(frozen=True, kw_only=True)
class Section:
    """One entry of the contents. It is shown in the order of these fields."""

    key: str
    """Its anchor on the page."""
    title: str
    audience: Audience
    headline: str = ""
    """Its main result, as a sentence."""
    introduction: str = ""
    findings: Sequence[Finding] = ()
    chart: Chart | None = None
    """The chart that goes beside the findings."""
    parts: Sequence[Part] = ()
    csv_files: Mapping[str, str] = field(default_factory=dict)
    """The text of its own CSV files, by name. `output_folder` lists the names, to delete outdated files."""

    def _contents(self) -> list[Part | None]:
        return [self.chart, *(part.content if isinstance(part, Folded) else part for part in self.parts)]

    @property
    def tables(self) -> list[Table]:
        return [part for part in self._contents() if isinstance(part, Table)]

    @property
    def charts(self) -> list[Chart]:
        return [part for part in self._contents() if isinstance(part, Chart)]
