import functools

import pytest

from biasbench.cli.report import load_runs
from biasbench.compat.report import separate_averaged_results
from biasbench.report.build import build_report
from biasbench.report.output_folder import text_files
from biasbench.stats import bootstrap
from tests.support import COMMITTED

_draws = bootstrap._draws
_remembered_draws = functools.cache(lambda strata: list(_draws(strata)))


@pytest.fixture(scope="module", autouse=True)
def remembered_draws():
    """Making the bootstrap's seeded draws again for each run is the slowest part of these tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bootstrap, "_draws", _remembered_draws)
        yield


@pytest.fixture(scope="session")
def committed():
    """The report of the committed runs, before it is written."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bootstrap, "_draws", _remembered_draws)
        return build_report(separate_averaged_results(load_runs([COMMITTED])))


@pytest.fixture(scope="session")
def committed_files(committed):
    """The text of each file that reports/ should have."""
    return text_files(committed, chart_files=False)
