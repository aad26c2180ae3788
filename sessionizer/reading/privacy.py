"""Sites that must not be watched, such as a doctor's or a union's. Their records go before anything is stored."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import MAIL, WEB
from conro.sessionizer.columnar.columns import marked

RULE = "the setting drop_sites"


@dataclass(frozen=True)
class DroppedSites:
    """Each stands for its subdomains too."""

    sites: tuple[str, ...] = ()

    def apply(self, actions: np.ndarray, targets: pa.Array, senders: pa.Array) -> tuple[pa.Array, np.ndarray]:
        """The targets without such recipients, and which events go whole.

        Only the host of a URL counts, and a mail keeps its other recipients: naming such a site hides nothing else.
        """
        if not self.sites:
            return targets, np.zeros(len(actions), bool)
        site = rf"(?:[\w-]+\.)*{self._any}\.?"
        url = rf"(?i)^(?:[a-z][a-z0-9+.-]*://)?(?:[^/?#\\]*@)?{site}(?::\d+)?(?:[/?#\\]|$)"
        recipient = rf"(?i)[^;@]*@{site}(?:[^\w.;@-][^;@]*)?(?:;|$)"
        is_mail, visited = (
            np.isin(actions, MAIL),
            np.isin(actions, WEB) & marked(pc.match_substring_regex(targets, url)),
        )
        if not is_mail.any():
            return targets, visited
        listed = pc.replace_substring_regex(targets, r"(@[\w.-]+>?)\s*[, ]\s*", r"\1;")
        touched = is_mail & marked(pc.match_substring_regex(listed, recipient))
        others = pc.utf8_trim(pc.replace_substring_regex(listed, recipient, ""), ";")
        gone = (touched & marked(pc.equal(others, ""))) | (
            is_mail & marked(pc.match_substring_regex(senders, recipient))
        )
        return pc.if_else(touched, others, targets), visited | gone

    def blanked(self, record: str) -> str:
        """For a record that would be stored as it came, because it was rejected."""
        return f"(withheld by {RULE})" if self.sites and re.search(self._any, record, re.IGNORECASE) else record

    @property
    def _any(self) -> str:
        return f"(?:{'|'.join(map(re.escape, self.sites))})"
