"""Fit a preset on the sessions and labels of a JSON file, and score those sessions."""

import json
import sys
from pathlib import Path

import conro

if __name__ == "__main__":
    preset = sys.argv[1]
    sessions, labels = json.loads(Path(sys.argv[2]).read_bytes())
    conro.score(conro.fit(sessions, labels, preset=preset), sessions)
