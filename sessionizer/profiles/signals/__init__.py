"""Every signal. Profiles, stored sessions and models hold them by name, so a new one simply starts empty."""

from typing import Any

from conro.sessionizer.profiles.signals.accounts import ACCOUNTS
from conro.sessionizer.profiles.signals.countries import COUNTRIES
from conro.sessionizer.profiles.signals.data import DATA
from conro.sessionizer.profiles.signals.drives import DRIVES
from conro.sessionizer.profiles.signals.flows import FLOWS
from conro.sessionizer.profiles.signals.habits import HABITS
from conro.sessionizer.profiles.signals.signal import Signal

__all__ = ["FLOWS", "NAMES", "SIGNALS"]

SIGNALS: list[Signal[Any]] = [*FLOWS, *DATA, *DRIVES, *ACCOUNTS, *COUNTRIES, *HABITS]
NAMES = [signal.name for signal in SIGNALS]
