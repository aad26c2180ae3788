"""Only training needs torch, so a machine that scores or serves the page can do without its gigabytes."""

import subprocess
import sys

WITHOUT_TORCH = """
import sys

class Refusal:
    def find_spec(self, name, *_):
        if name.partition(".")[0] == "torch":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Refusal())
import conro.console.desk.server
from conro.console.cli import app

workdir, logs, model = sys.argv[1:]
for command in ["backfill", logs, "--model", model], ["status"], ["tail", "--no-follow"], ["models"]:
    app([*command, "--workdir", workdir], standalone_mode=False)
"""


def test_scoring_the_page_and_the_light_commands_need_no_torch(company, tmp_path):
    arguments = map(str, [tmp_path / "w", company.logs, company.reference])
    ran = subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *arguments], capture_output=True, text=True, timeout=300)
    assert ran.returncode == 0, ran.stderr
    assert "DEMO0001 on PC-0001" in ran.stdout
