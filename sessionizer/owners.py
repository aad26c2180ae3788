"""Whose each record is, and on which host."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import Action
from conro.sessionizer.columns import Columns, numbered
from conro.sessionizer.faults import Faults
from conro.sessionizer.names import Names, address


class _Resolved:
    """A column of names, each distinct one resolved once."""

    def __init__(self, logged: pa.Array, resolve: Callable[[str], str | None]) -> None:
        self._codes, distinct = numbered(logged)
        self._names = list(map(resolve, spelt := distinct.to_pylist()))
        is_same = self._names == spelt
        self.column = logged if is_same else pa.array(self._names, pa.string()).fill_null("").take(self._codes)
        self.is_null, self.is_empty = self._is(None), self._is("")

    def is_address(self) -> np.ndarray:
        return self._each([bool(name and address(name)) for name in self._names])

    def _is(self, wanted: str | None) -> np.ndarray:
        return self._each([name == wanted for name in self._names] if wanted in self._names else [])

    def _each(self, flags: list[bool]) -> np.ndarray:
        return np.array(flags).take(self._codes) if any(flags) else np.zeros(len(self._codes), bool)


def users_and_hosts(
    names: Names, fields: Columns, senders: pa.Array, actions: np.ndarray, rows: np.ndarray, faults: Faults
) -> tuple[pa.Array, pa.Array]:
    """A user stays empty where only a host or an address is known. Then, and only then, a host may be an address."""
    user, host = (
        _Resolved(fields[name] if name in fields else pa.repeat("", len(rows)), resolve)
        for name, resolve in (("user", names.user), ("pc", names.host))
    )
    users, nobody, is_logon = user.column, user.is_empty, actions <= Action.LOGOFF
    faults.ignore(rows[user.is_null], "not a person's account")
    if (by_mailbox := nobody & ((actions == Action.SEND) | (actions == Action.RECEIVE))).any():
        for row in () if names.directory or names.mail_domains else rows[by_mailbox]:
            faults.reject(row, "no user, and no directory or setting mail_domains to tell whose address sent it")
        sender = _Resolved(senders, names.sender)
        faults.ignore(rows[by_mailbox & sender.is_null], "mail that no employee sent")
        users, nobody = pc.if_else(by_mailbox, sender.column, users), nobody & ~by_mailbox
    if "ip" in fields:
        host = _Resolved(pc.if_else(host.is_empty & ~is_logon, fields["ip"], host.column), names.host)

    hosts = host.column
    if (unknown := host.is_address() & ~nobody & ~is_logon).any():
        hosts = pc.if_else(unknown, "", hosts)  # so it joins its user's session, wherever that is
    for row in rows[nobody & (is_logon | host.is_empty)]:
        faults.reject(row, "no user")
    return users, hosts
