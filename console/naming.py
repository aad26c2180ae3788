"""Builds the readers of names and dates from the settings. It loads no numba, so that `label` answers at once."""

from conro.console.settings import Settings
from conro.sessionizer.dates import Calendar
from conro.sessionizer.errors import InputError
from conro.sessionizer.identity.directory import Directory, find_directory
from conro.sessionizer.identity.names import Names, host_user, is_host_user


def calendar_of(settings: Settings) -> Calendar:
    return Calendar(settings.timezone, settings.day_first)


def directory_of(settings: Settings, known: Directory) -> Directory:
    """The setting `directory` replaces the one that is `known`."""
    return find_directory(settings.directory, named=True, day_first=settings.day_first) if settings.directory else known


def names_of(settings: Settings, directory: Directory) -> Names:
    return Names(directory, *map(tuple, (settings.mail_domains, settings.logon_domains, settings.service_accounts)))


def person(names: Names, name: str) -> str:
    """Return the name that the person's sessions are stored under. "host:NAME" stands for a host's own."""
    if is_host_user(name.lower()):
        return host_user(names.host(name.partition(":")[2]))
    if not (user := names.user(name)):
        raise InputError(f'"{name}" is not a person\'s account')
    return user
