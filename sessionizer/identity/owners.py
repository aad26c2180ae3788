"""Finds whose each record is, and on which host it happened."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.sessionizer.actions import AT_SCREEN, MAIL, Action, is_among
from conro.sessionizer.columnar.columns import Columns, blank_texts, marked
from conro.sessionizer.identity.names import Names, are_host_users
from conro.sessionizer.sources.faults import Faults

_NO_PERSON = "not a person's account"
#: The SIDs of a domain's or a machine's accounts begin with the first, and those of Entra ID with the second. Windows'
#: own accounts have other SIDs, whatever they are called in its language.
_DOMAIN_SID, _ENTRA_SID = "S-1-5-21-", "S-1-12-"


def users_and_hosts(
    names: Names, fields: Columns, senders: pa.Array, actions: np.ndarray, rows: np.ndarray, faults: Faults
) -> tuple[pa.Array, pa.Array]:
    """A user stays empty where only a host or an address is known. Then, and only then, a host may be an address."""
    empty = blank_texts(len(rows))
    user = names.users(_accounts(fields, empty))
    host = names.hosts(fields.get("pc", empty))
    users, nobody = user.column, user.is_empty
    at_screen = is_among(actions, AT_SCREEN)
    faults.ignore(rows[user.is_null], _NO_PERSON)
    if "sid" in fields:
        is_sid, *of_people = (marked(pc.starts_with(fields["sid"], start)) for start in ("S-", _DOMAIN_SID, _ENTRA_SID))
        faults.ignore(rows[is_sid & ~np.any(of_people, axis=0)], _NO_PERSON)

    if (by_mailbox := nobody & is_among(actions, MAIL)).any():
        if not names.directory and not names.mail_domains:
            reason = "no user, and no directory or setting mail_domains to tell whose address sent it"
            faults.reject_all(rows[by_mailbox], reason)
        sender = names.senders(senders)
        faults.ignore(rows[by_mailbox & sender.is_null], "mail that no employee sent")
        users = pc.if_else(by_mailbox, sender.column, users)
        nobody = nobody & ~by_mailbox
    if "ip" in fields:
        host = names.hosts(pc.if_else(host.is_empty & ~at_screen, fields["ip"], host.column))

    hosts = host.column
    if (unknown := host.is_address & ~nobody & ~at_screen).any():
        hosts = pc.if_else(unknown, "", hosts)  # With no host, the event joins its user's session, wherever that is.
    faults.reject_all(rows[nobody & (at_screen | (actions == Action.SIGN_IN) | host.is_empty)], "no user")
    return users, hosts


def with_other_accounts(
    names: Names, users: pa.Array, targets: pa.Array, actions: np.ndarray, rows: np.ndarray, faults: Faults
) -> pa.Array:
    """Where someone gave another account's credentials, call that account by the name that its own sessions have."""
    if not (uses := actions == Action.USE_CREDENTIALS).any():
        return targets
    other = names.users(pc.if_else(uses, targets, ""))
    faults.ignore(rows[uses & marked(pc.equal(other.column, users))], "a person's own credentials")
    return pc.if_else(uses & ~other.is_null, other.column, targets)


def keeping_hosts(fields: Columns, users: pa.Array, hosts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Leave the events that conro stored under a host as they were. Only its own records may name such a user."""
    if "user" not in fields or "pc" not in fields:
        return users, hosts
    kept = are_host_users(fields["user"])
    return pc.if_else(kept, fields["user"], users), pc.if_else(kept, fields["pc"], hosts)


def logon_ids_of(fields: Columns, empty: pa.Array) -> pa.Array:
    """Give the logon ids, followed by a space and the SID if the account is Entra ID's.

    Windows logs such an account under its mail address at a logon, and under its display name afterwards.
    """
    ids = fields.get("logon_ids", empty)
    if "sid" not in fields:
        return ids
    return pc.if_else(
        pc.starts_with(fields["sid"], _ENTRA_SID), pc.binary_join_element_wise(ids, fields["sid"], " "), ids
    )


def _accounts(fields: Columns, empty: pa.Array) -> pa.Array:
    """Put the domain before each name that has none."""
    users = fields.get("user", empty)
    if "domain" not in fields:
        return users
    stays = pc.or_(pc.equal(fields["domain"], ""), pc.match_substring_regex(users, r"^$|[@\\]"))
    return pc.if_else(stays, users, pc.binary_join_element_wise(fields["domain"], users, "\\"))
