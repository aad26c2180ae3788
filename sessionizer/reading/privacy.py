"""Drops the records of sites that must not be watched, such as a doctor's or a union's, before anything is stored."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import MAIL, WEB, Action, is_among
from conro.sessionizer.columnar.columns import marked

RULE = "the setting drop_sites"


@dataclass(frozen=True)
class DroppedSites:
    """Each site stands for its subdomains too. Only a URL's host counts, and a mail keeps its other recipients, so that
    naming such a site hides nothing else.
    """

    sites: tuple[str, ...] = ()

    def apply(self, actions: np.ndarray, targets: pa.Array, senders: pa.Array) -> tuple[pa.Array, np.ndarray]:
        """Return the targets without the sites' addresses, and mark the events that are dropped whole."""
        if not self.sites:
            return targets, np.zeros(len(actions), bool)
        is_web = is_among(actions, WEB)
        url = rf"(?i)^(?:[a-z][a-z0-9+.-]*://)?(?:[^/?#\\]*@)?{self._site}(?::\d+)?(?:[/?#\\]|$)"
        visited = is_web & marked(pc.match_substring_regex(targets, url))
        # A search engine or a redirector has the address of the page that it leads to in its query or its path.
        if (mentions := is_web & marked(pc.match_substring_regex(targets, f"(?i){self._any}"))).any():
            cut = pc.replace_substring_regex(targets, rf"(?is)[?#].*{self._any}.*", "")
            cut = pc.replace_substring_regex(cut, rf"(?is)^((?:\w+://)?[^/]*[^/:]/).*{self._any}.*", r"\1")
            targets = pc.if_else(mentions, cut, targets)
        is_mail = is_among(actions, (*MAIL, Action.FORWARD))
        if not is_mail.any():
            return targets, visited
        others, emptied = self.without_recipients(targets)
        from_site = marked(pc.match_substring_regex(senders, self._recipient))
        return pc.if_else(is_mail, others, targets), visited | (is_mail & (emptied | from_site))

    def without_recipients(self, lists: pa.Array) -> tuple[pa.Array, np.ndarray]:
        """Take the sites' addresses out of lists of mail addresses, and mark the lists that had no others."""
        listed = pc.replace_substring_regex(lists, r"(@[\w.-]+>?)\s*[, ]\s*", r"\1;")
        touched = marked(pc.match_substring_regex(listed, self._recipient))
        others = pc.utf8_trim(pc.replace_substring_regex(listed, self._recipient, ""), ";")
        return pc.if_else(touched, others, lists), touched & marked(pc.equal(others, ""))

    def blanked(self, text: str) -> str:
        """Withhold a reject's reason if it mentions one of the sites."""
        return f"(withheld by {RULE})" if self.sites and re.search(self._any, text, re.IGNORECASE) else text

    @property
    def _any(self) -> str:
        return f"(?:{'|'.join(map(re.escape, self.sites))})"

    @property
    def _site(self) -> str:
        return rf"(?:[\w-]+\.)*{self._any}\.?"

    @property
    def _recipient(self) -> str:
        return rf"(?i)[^;@]*@{self._site}(?:[^\w.;@-][^;@]*)?(?:;|$)"
