"""Results that outlive their process, so that a long benchmark goes on where it stopped."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import process_time
from typing import Any

from conro.store.files.locations import put


@dataclass(frozen=True)
class Results:
    folder: Path

    def of(self, name: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """With the `seconds` of processor time that it took."""
        path = self.folder / (re.sub(r"[^\w.%]+", "-", name) + ".json")
        if not path.exists():
            began, result = process_time(), work()
            put(path, json.dumps(result | {"seconds": process_time() - began}).encode())
        return json.loads(path.read_bytes())

    def minutes(self) -> float:
        return sum(json.loads(path.read_bytes())["seconds"] for path in self.folder.glob("*.json")) / 60
