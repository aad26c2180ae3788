"""What a person can be seen to do. Each action has a class, and detection goes by the class."""

from enum import Enum, IntEnum, auto
from functools import cache

import numpy as np


class ActionClass(Enum):
    SIGN_IN = auto()  # The person proves who they are, or fails to.
    PRESENCE = auto()  # The person leaves a screen, or plugs a device in or out. No data moves.
    READ = auto()  # The person looks at data where it lies.
    WRITE = auto()  # The person adds or changes data inside the organisation.
    TAKE = auto()  # The person makes a copy of data for themselves.
    SEND_OUT = auto()  # The person moves data by a route that can leave the organisation.
    DESTROY = auto()
    GRANT = auto()  # The person changes who may do what.
    RUN = auto()


class Action(IntEnum):
    """An action has a number, a class, and the words that come between a person and their target.

    Stored sessions hold the numbers, so a new action takes the next free one.
    """

    action_class: ActionClass
    verb: str

    def __new__(cls, number: int, action_class: ActionClass = ActionClass.READ, verb: str = "") -> "Action":
        action = int.__new__(cls, number)
        action._value_ = number
        action.action_class = action_class
        action.verb = verb
        return action

    LOGON = 0, ActionClass.SIGN_IN, "logged on"
    LOGOFF = 1, ActionClass.PRESENCE, "logged off"
    CONNECT = 2, ActionClass.PRESENCE, "connected a drive"
    DISCONNECT = 3, ActionClass.PRESENCE, "removed a drive"
    VISIT = 4, ActionClass.READ, "visited"
    DOWNLOAD = 5, ActionClass.TAKE, "downloaded"
    UPLOAD = 6, ActionClass.SEND_OUT, "uploaded to"
    SEND = 7, ActionClass.SEND_OUT, "mailed"
    RECEIVE = 8, ActionClass.READ, "received mail"
    COPY_TO_DRIVE = 9, ActionClass.SEND_OUT, "copied to a drive"
    READ_FROM_DRIVE = 10, ActionClass.READ, "read from a drive"
    FILE_OPEN = 11, ActionClass.READ, "opened"
    FILE_WRITE = 12, ActionClass.WRITE, "wrote"
    FILE_COPY = 13, ActionClass.TAKE, "copied"
    FILE_DELETE = 14, ActionClass.DESTROY, "deleted"
    UNLOCK = 15, ActionClass.SIGN_IN, "unlocked the screen"
    LOCK = 16, ActionClass.PRESENCE, "locked the screen"
    SIGN_IN = 17, ActionClass.SIGN_IN, "signed in to"
    USE_CREDENTIALS = 18, ActionClass.SIGN_IN, "gave the credentials of"
    FILE_DOWNLOAD = 19, ActionClass.TAKE, "downloaded"
    FILE_SYNC = 20, ActionClass.TAKE, "synchronised"
    FILE_UPLOAD = 21, ActionClass.WRITE, "uploaded"
    SHARE = 22, ActionClass.SEND_OUT, "shared"
    SHARE_LINK = 23, ActionClass.SEND_OUT, "made a public link to"
    FORWARD = 24, ActionClass.SEND_OUT, "set mail to be forwarded to"
    PRINT = 25, ActionClass.SEND_OUT, "printed"
    RUN = 26, ActionClass.RUN, "ran"
    CLONE = 27, ActionClass.TAKE, "cloned"
    QUERY = 28, ActionClass.READ, "looked up"
    EXPORT = 29, ActionClass.TAKE, "exported"
    GRANT = 30, ActionClass.GRANT, "changed the permissions of"
    CLEAR_LOG = 31, ActionClass.DESTROY, "cleared the log"


ACTION_NAMES = [action.name.lower() for action in Action]
#: These actions say whether a person is at a host's screen.
AT_SCREEN = (Action.LOGON, Action.LOGOFF, Action.UNLOCK, Action.LOCK)
#: The target of these actions is a URL.
WEB = (Action.VISIT, Action.DOWNLOAD, Action.UPLOAD)
#: The target of these actions is a list of mail addresses.
MAIL = (Action.SEND, Action.RECEIVE)
#: The target of these actions is a file's name, path or URL.
ON_FILES = (
    Action.COPY_TO_DRIVE,
    Action.READ_FROM_DRIVE,
    Action.FILE_OPEN,
    Action.FILE_WRITE,
    Action.FILE_COPY,
    Action.FILE_DELETE,
    Action.FILE_DOWNLOAD,
    Action.FILE_SYNC,
    Action.FILE_UPLOAD,
    Action.SHARE,
    Action.SHARE_LINK,
    Action.PRINT,
)


@cache
def of_class(*classes: ActionClass) -> tuple[Action, ...]:
    """Return the actions that belong to any of the classes."""
    return tuple(action for action in Action if action.action_class in classes)


def is_among(numbers: np.ndarray, wanted: tuple[IntEnum, ...]) -> np.ndarray:
    """Mark the numbers of actions, or of another enumeration's members, that are among the wanted ones."""
    numbers = np.asarray(numbers, order="C")  # A field of a record array is gathered once, and not for each comparison.
    marks = np.zeros(numbers.shape, bool)
    for number in wanted:  # To compare bytes a few times is quicker than to look each one up.
        marks |= numbers == int(number)
    return marks
