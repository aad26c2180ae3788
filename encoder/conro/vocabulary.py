"""Each activity's word2vec vector, and the rule for an activity that training never saw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from conro.sessionizer.profiles.tokens import JOIN, Activities


@dataclass(frozen=True)
class Vocabulary:
    names: list[str]
    vectors: np.ndarray  # [name, dimension]

    @classmethod
    def fit(cls, sessions: Activities, dimensions: int, seed: int, skip_gram: bool = False) -> "Vocabulary":
        """Run word2vec. Skip-gram learns rare words better than its usual continuous bag of words does."""
        from gensim.models import Word2Vec  # The import takes two seconds, which scoring need not spend.

        sentences = [sessions.words(k) for k in range(len(sessions))]
        # With one worker the seed fixes the result. Subsampling is off, since a few words are nearly all of the text.
        words = Word2Vec(
            sentences, vector_size=dimensions, min_count=1, sample=0, workers=1, seed=seed, sg=skip_gram
        ).wv
        return cls(list(words.index_to_key), words.vectors)

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def evened(self) -> "Vocabulary":
        """Centre the vectors and give all one length. word2vec leaves rare words short, and those matter most."""
        centred = self.vectors - self.vectors.mean(0)
        lengths = np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9
        return Vocabulary(self.names, centred / lengths * centred.shape[1] ** 0.5)

    def embed(self, names: list[str]) -> np.ndarray:
        """An unseen activity takes the mean of the known ones that share most of its parts, or zeros if none does.

        So "connect+odd_hour+new" lies between "connect+odd_hour" and "connect+new".
        """
        table = np.zeros((len(names), self.vectors.shape[1]), np.float32)
        for row, name in enumerate(names):
            if name in self.places:
                table[row] = self.vectors[self.places[name]]
            elif JOIN in name:
                parts = set(name.split(JOIN))
                shared = np.array([len(parts.intersection(other.split(JOIN))) for other in self.names])
                if shared.any():
                    table[row] = self.vectors[shared == shared.max()].mean(0)
        return table
