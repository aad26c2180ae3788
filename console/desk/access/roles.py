"""The roles, and the work that each one may do. Every role may read the queue, the cases and the people."""

from enum import Enum, StrEnum


class Role(StrEnum):
    ANALYST = "analyst"
    INVESTIGATOR = "investigator"
    ADMINISTRATOR = "administrator"


class Work(Enum):
    """A kind of work has the words that follow "may", and the roles that may do it."""

    READ = "read the cases", *Role
    JUDGE = "give verdicts", Role.ANALYST
    KEEP_CASES = "assign cases and add notes", Role.ANALYST, Role.INVESTIGATOR
    REVEAL = "reveal names", Role.INVESTIGATOR
    EXPORT = "export", Role.INVESTIGATOR
    HOLD = "place and release holds", Role.INVESTIGATOR
    CHANGE_RULES = "change rules and suppressions", Role.ADMINISTRATOR
    CHANGE_MODELS = "change models", Role.ADMINISTRATOR
    READ_AUDIT = "read the audit log", Role.ADMINISTRATOR

    def __init__(self, words: str, *roles: Role) -> None:
        self.words = words
        self.roles = roles

    @property
    def refusal(self) -> str:
        return f"only an {' or an '.join(self.roles)} may {self.words}"
