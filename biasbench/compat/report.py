"""Keep the report from ranking a task file's format 1 results together with later ones.

Format 1 is the first version of the result files. When a candidate word had several tokens, it averaged their
log-probabilities, and later formats add them up. The scores therefore differ although the signatures, which
identify the test and decide what is ranked together, are equal.
"""

from collections.abc import Sequence
from dataclasses import replace

from biasbench.compat.task_files import is_format_1
from biasbench.results.model import Result, Run
from biasbench.tasks.custom import task_file


def separate_averaged_results(runs: Sequence[Run]) -> list[Run]:
    """Give format 1 results of task files a signature of their own, wherever the averaging could matter.

    It could matter if a later result on the same file has a `split` column, which is stored only for items
    whose candidates a tokenizer may split.

    Args:
        runs: All the runs of one report.

    Returns:
        The same runs, in which the signatures of the affected results end in `|averaged`.
    """
    files = [result for run in runs for result in run.results if result.family == task_file.FAMILY]
    affected = {result.signature for result in files if any("split" in row for row in result.rows)}

    def marked(result: Result) -> Result:
        averaged = is_format_1(result) and result.signature in affected
        return replace(result, signature=f"{result.signature}|averaged") if averaged else result

    return [replace(run, results=[marked(result) for result in run.results]) for run in runs]
