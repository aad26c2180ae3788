"""Whose each record is, and on which host."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import Action
from conro.sessionizer.columnar.columns import Columns
from conro.sessionizer.identity.names import Names
from conro.sessionizer.sources.faults import Faults


def users_and_hosts(
    names: Names, fields: Columns, senders: pa.Array, actions: np.ndarray, rows: np.ndarray, faults: Faults
) -> tuple[pa.Array, pa.Array]:
    """A user stays empty where only a host or an address is known. Then, and only then, a host may be an address."""
    user, host = (
        resolve(fields[name] if name in fields else pa.repeat("", len(rows)))
        for name, resolve in (("user", names.users), ("pc", names.hosts))
    )
    users, nobody, is_logon = user.column, user.is_empty, actions <= Action.LOGOFF
    faults.ignore(rows[user.is_null], "not a person's account")
    if (by_mailbox := nobody & ((actions == Action.SEND) | (actions == Action.RECEIVE))).any():
        for row in () if names.directory or names.mail_domains else rows[by_mailbox]:
            faults.reject(row, "no user, and no directory or setting mail_domains to tell whose address sent it")
        sender = names.senders(senders)
        faults.ignore(rows[by_mailbox & sender.is_null], "mail that no employee sent")
        users, nobody = pc.if_else(by_mailbox, sender.column, users), nobody & ~by_mailbox
    if "ip" in fields:
        host = names.hosts(pc.if_else(host.is_empty & ~is_logon, fields["ip"], host.column))

    hosts = host.column
    if (unknown := host.is_address & ~nobody & ~is_logon).any():
        hosts = pc.if_else(unknown, "", hosts)  # so it joins its user's session, wherever that is
    for row in rows[nobody & (is_logon | host.is_empty)]:
        faults.reject(row, "no user")
    return users, hosts
