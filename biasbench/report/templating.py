"""Render the files in `templates/` with Jinja."""

import jinja2

from biasbench import tables
from biasbench.report import display_names
from biasbench.report.cautions import cautions
from biasbench.report.charts import shapes
from biasbench.report.charts.layout import Layout
from biasbench.report.page import system_details
from biasbench.report.paper.latex import as_latex
from biasbench.report.sections.section import Audience, Folded
from biasbench.version import VERSION

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("biasbench.report"),
    autoescape=jinja2.select_autoescape(["html", "svg"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters |= {"markdown": tables.as_markdown, "plain": tables.markdown_text, "latex": as_latex}
_ENVIRONMENT.tests |= {
    "table": lambda part: isinstance(part, tables.Table),
    "folded": lambda part: isinstance(part, Folded),
}
_ENVIRONMENT.globals |= {
    "Audience": Audience,
    "Layout": Layout,
    "STYLES": shapes.STYLES,
    "LIMITS": display_names.LIMITS,
    "version": VERSION,
    "system_details": system_details,
    "cautions": cautions,
}


def render(template: str, **values: object) -> str:
    """Fill in a template. In HTML and SVG every value is escaped, so that users' text stays text.

    Args:
        template: The name of a file in `templates/`.
        **values: The template's variables.

    Returns:
        The finished text.
    """
    return _ENVIRONMENT.get_template(template).render(**values)
