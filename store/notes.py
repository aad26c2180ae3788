"""Small JSON files in which one process tells the others how things stand."""

import json
from collections.abc import Mapping
from typing import Any

from conro.store.files import Place, put

FORMAT = 1


def write_note(path: Place, note: Mapping[str, Any]) -> None:
    put(path, json.dumps({"format": FORMAT, **note}, indent=1).encode())


def read_note(path: Place) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
