"""Both stages of the paper preset on 10,000 sessions: conro's, and the same losses over a padded torch LSTM."""

import json
import sys
from pathlib import Path

import numpy as np
from torch import Tensor

import conro
from conro.encoder.conro.lstm import longest_first
from conro.encoder.conro.recipe import PAPER
from conro.encoder.conro.stages import Stages
from conro.encoder.conro.vocabulary import Vocabulary
from conro.sessionizer.profiles.tokens import Activities
from conro.sessionizer.progress import silently


class Padded(Stages):
    """Each batch is padded to its longest session, and torch has all the cores."""

    def _encode(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        order = longest_first(self.sessions, rows)
        z = self.network.padded(self.vectors, self.sessions, rows[order])[np.argsort(order)]
        return z, z.new_tensor(self.malicious[rows]).bool()


if __name__ == "__main__":
    way, (sessions, labels) = sys.argv[1], json.loads(Path(sys.argv[2]).read_bytes())
    if way != "padded":
        conro.score(conro.fit(sessions, labels, preset=way), sessions)
    else:
        activities = Activities.of_lists(sessions)
        vectors = Vocabulary.fit(activities, PAPER.dimensions, 0).embed(activities.names)
        stages = Padded(vectors, activities, np.array(labels, bool), PAPER, 0)
        stages.first_stage(silently)
        stages.second_stage(silently)
        stages.centres()
