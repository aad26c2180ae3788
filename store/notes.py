"""Small JSON files in which one process tells the others how things stand."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from conro.store.files import put

FORMAT = 1


def write_note(path: Path, note: Mapping[str, Any]) -> None:
    put(path, json.dumps({"format": FORMAT, **note}, indent=1).encode())


def read_note(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
