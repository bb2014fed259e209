import pytest

from biasbench.cli.report import load_runs
from biasbench.compat.report import separate_averaged_results
from biasbench.report.build import build_report
from biasbench.report.output_folder import text_files
from tests.support import COMMITTED


@pytest.fixture(scope="session")
def committed():
    """The report of the committed runs, before it is written."""
    return build_report(separate_averaged_results(load_runs([COMMITTED])))


@pytest.fixture(scope="session")
def committed_files(committed):
    """The text of each file that reports/ should have."""
    return text_files(committed, chart_files=False)
