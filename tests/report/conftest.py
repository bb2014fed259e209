import pytest

from biasbench.cli.report import _runs
from biasbench.report.entries import told_apart
from biasbench.report.site import build_report
from tests.support import COMMITTED


@pytest.fixture(scope="session")
def committed():
    """The report of the committed runs, before it is written."""
    return build_report(told_apart(_runs([COMMITTED])))
