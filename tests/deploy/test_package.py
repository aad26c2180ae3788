import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
KINDS = (".py", ".toml", ".csv", ".html", ".css")


def test_a_wheel_holds_every_module_under_conro_and_runs_outside_the_checkout(tmp_path):
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "build", "--quiet", "--python", sys.executable, "--out-dir", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        packed = {name for name in wheel.namelist() if name.endswith(KINDS)}
    rooms = [path.name for path in (ROOT / "src/conro").iterdir() if path.is_symlink()]
    expected = {
        f"conro/{path.relative_to(ROOT)}" for room in rooms for path in (ROOT / room).rglob("*") if path.suffix in KINDS
    }
    assert packed == expected | {f"conro/{path.name}" for path in (ROOT / "src/conro").glob("*.py")}
    probe = "import conro.pipeline.stream as module; print(module.__file__)"
    variables = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    where = subprocess.run([sys.executable, "-c", probe], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert where.stdout.startswith(str(tmp_path / "site"))
