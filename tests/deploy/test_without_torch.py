"""Only training needs torch, so a machine that scores or serves the page can do without its gigabytes."""

import subprocess
import sys
from urllib.request import Request, urlopen

from tests.support import alert_ids

TOKEN = "a-token-for-this-test-alone"
WITHOUT_TORCH = """
import sys

class Refusal:
    def find_spec(self, name, *_):
        if name.partition(".")[0] == "torch":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Refusal())
from conro.console.cli import app

workdir, logs, model = sys.argv[1:]
streaming = ["stream", "--follow", logs, "--model", model, "--until-caught-up"]
for command in streaming, ["backfill", logs, "--model", model], ["status"], ["tail", "--no-follow"], ["models"]:
    app([*command, "--workdir", workdir], standalone_mode=False)
app(["serve", "--port", "0", "--workdir", workdir])
"""


def test_scoring_the_page_and_the_light_commands_need_no_torch(company, tmp_path, monkeypatch):
    monkeypatch.setenv("CONRO_TOKEN", TOKEN)
    command = [sys.executable, "-c", WITHOUT_TORCH, *map(str, [tmp_path / "w", company.logs, company.reference])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while (line := process.stdout.readline()) and not line.startswith("http://127.0.0.1:"):
                said += line
            assert "DEMO0001 on PC-0001" in said and line
            for path in "/", f"/alerts/{alert_ids(tmp_path / 'w')[0]}":
                request = Request(line.split("/?")[0] + path, headers={"Authorization": f"Bearer {TOKEN}"})
                with urlopen(request, timeout=120) as page:
                    assert "DEMO000" in page.read().decode()
        finally:
            process.terminate()
