"""`conro rebuild`"""

from conro.console.preparation import Setup
from conro.console.terminal import say, showing_progress
from conro.pipeline.repair import rebuild as repair


def rebuild(setup: Setup) -> None:
    with showing_progress() as progress:
        repair.rebuild(setup.job(), progress, say)
