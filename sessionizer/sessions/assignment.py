"""The loop that walks through each user's events in order of time, and puts each in a session."""

import numpy as np
from numba import njit

from conro.sessionizer.actions import Action
from conro.sessionizer.sessions.logon_ids import ANY_ID, INSTANT, NO_ID

CLOSE_REASONS = ("logoff", "idle", "too long", "too many events", "logon", "end of input", "lock")
BY_LOGOFF, BY_IDLE, BY_LENGTH, BY_SIZE, BY_LOGON, BY_END, BY_LOCK = range(len(CLOSE_REASONS))
#: This stands for the session of a logoff that only repeats another, or ends a logon that opened no session.
ECHO = -1
_NONE = -1
_LOGON, _LOGOFF, _UNLOCK, _LOCK, _SIGN_IN = map(
    int, (Action.LOGON, Action.LOGOFF, Action.UNLOCK, Action.LOCK, Action.SIGN_IN)
)


@njit(cache=True, nogil=True)
def assign(
    users: np.ndarray,
    hosts: np.ndarray,
    times: np.ndarray,
    actions: np.ndarray,
    logon_ids: np.ndarray,
    no_host: int,
    idle: int,
    short_idle: int,
    longest: int,
    most_events: int,
) -> tuple[np.ndarray, ...]:
    """Return each event's session, and each session's first, last and opening event, closing time, reason and size.

    The opening event is the logon or the unlock that the session began with, or -1.
    """
    n = len(times)
    member = np.empty(n, np.int64)
    first = np.empty(n, np.int64)
    last = np.empty(n, np.int64)
    opener = np.empty(n, np.int64)
    closed = np.empty(n, np.int64)
    reason = np.empty(n, np.int64)
    size = np.empty(n, np.int64)
    is_locked = np.empty(n, np.bool_)
    is_away = np.empty(n, np.bool_)  # The person has been idle for long, and has done nothing on the host since.
    is_attempts = np.empty(n, np.bool_)  # So far the session holds only sign-ins, such as mistyped passwords.
    latest_on = np.full(hosts.max() + 1 if n else 0, _NONE)  # by host
    count = 0
    users_first_session = 0
    users_first_event = 0
    for i in range(n):
        now = times[i]
        action = actions[i]
        on_host = hosts[i] != no_host
        if i and users[i] != users[i - 1]:
            users_first_session = count
            users_first_event = i
        s = latest_on[hosts[i]]
        if not on_host and action != _LOGOFF:  # Leaving a cloud service is not leaving the desk.
            for j in range(i - 1, users_first_event - 1, -1):
                if member[j] != ECHO and (now < closed[member[j]] or times[j] + idle <= now):
                    s = member[j]
                    break
        # A session takes what happens at the instant of its last event, so no two can start together.
        joins = s >= users_first_session and (now < closed[s] or now == times[last[s]])
        is_confined = action == _LOGOFF and logon_ids[i, 0] != NO_ID
        if is_confined and (not joins or reason[s] == BY_LOGOFF or not _ends(i, opener[s], times, actions, logon_ids)):
            member[i] = ECHO
            continue

        arrives = action in (_LOGON, _UNLOCK)
        if joins and now > times[last[s]]:
            is_away[s] |= now - times[last[s]] >= short_idle
            is_stray = opener[s] == _NONE and not (is_attempts[s] and on_host)
            ending = _NONE
            if size[s] >= most_events:
                ending = BY_SIZE
            elif action == _LOGON and is_stray and hosts[i] == hosts[first[s]]:
                ending = BY_LOGON
            elif is_away[s] and on_host and action in (_UNLOCK, _SIGN_IN):
                ending = BY_LOCK  # An unlock shows that there was a lock, even if that was not logged.
            if ending != _NONE:
                joins = False
                closed[s] = now
                reason[s] = ending
        if not joins:
            s = count
            count += 1
            latest_on[hosts[i]] = s
            first[s] = i
            opener[s] = _NONE
            size[s] = 0
            is_locked[s] = False
            is_away[s] = False
            is_attempts[s] = True
        if arrives and is_attempts[s] and hosts[i] == hosts[first[s]] and (on_host or i == first[s]):
            opener[s] = i
        member[i] = s
        last[s] = i
        size[s] += 1
        is_attempts[s] &= action == _SIGN_IN
        is_away[s] &= not on_host
        if on_host and (arrives or action == _LOCK):
            is_locked[s] = action == _LOCK

        is_at_desk = opener[s] != _NONE and hosts[first[s]] != no_host and not is_locked[s]
        patience = idle if is_at_desk else short_idle
        if action == _LOGOFF:
            closed[s] = now
            reason[s] = BY_LOGOFF
        elif now + patience < times[first[s]] + longest:
            closed[s] = now + patience
            reason[s] = BY_LOCK if is_locked[s] else BY_IDLE
        else:
            closed[s] = times[first[s]] + longest
            reason[s] = BY_LENGTH
    return member, first[:count], last[:count], opener[:count], closed[:count], reason[:count], size[:count]


@njit(inline="always")
def _ends(logoff: int, opener: int, times: np.ndarray, actions: np.ndarray, logon_ids: np.ndarray) -> bool:
    """Say whether a logoff that is confined to one logon ends the session that began with `opener`."""
    if opener == _NONE:
        return True
    if times[logoff] - times[opener] <= INSTANT or actions[opener] == _UNLOCK:
        return False
    wanted = logon_ids[logoff, 0]
    own, linked = logon_ids[opener, 0], logon_ids[opener, 1]
    return wanted == ANY_ID or own == NO_ID or wanted in (own, linked)
