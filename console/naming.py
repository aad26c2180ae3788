"""From the settings to how names and dates are read. It loads no numba, so that `label` answers at once."""

from conro.console.settings import Settings
from conro.sessionizer.dates import Calendar
from conro.sessionizer.errors import InputError
from conro.sessionizer.identity.directory import Directory, find_directory
from conro.sessionizer.identity.names import Names


def calendar_of(settings: Settings) -> Calendar:
    return Calendar(settings.timezone, settings.day_first)


def directory_of(settings: Settings, known: Directory) -> Directory:
    """The setting `directory` replaces the one that is `known`."""
    return find_directory(settings.directory, named=True) if settings.directory else known


def names_of(settings: Settings, directory: Directory) -> Names:
    return Names(directory, *map(tuple, (settings.mail_domains, settings.logon_domains, settings.service_accounts)))


def person(names: Names, name: str) -> str:
    """Under the name that their sessions have."""
    if not (user := names.user(name)):
        raise InputError(f'"{name}" is not a person\'s account')
    return user
