"""Sends a short message about an alert to chat, mail or paging, through apprise."""

import logging
import re

import apprise

from conro.pipeline.delivery.destination import DeliveryError, Destination, Notice
from conro.sessionizer.dates import spell
from conro.sessionizer.errors import InputError
from conro.store.alerts.revisions import id_of, revision_of

MOST_CHARACTERS = 300
MOST_REASONS = 5
#: These begin a mention, a link or markup in one service or another.
_HARMLESS = str.maketrans({"@": "(at)", "&": "+", "<": "(", ">": ")", "[": "(", "]": ")", "`": "'"})

logging.getLogger("apprise").propagate = False  # It logs URLs, which hold the services' secrets.


class Chat:
    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._service()

    def send(self, notice: Notice) -> None:
        title, body = message_of(notice, self._destination.show_names)
        is_severe = notice.finding["severity_id"] >= 4
        kind = apprise.NotifyType.FAILURE if is_severe else apprise.NotifyType.WARNING
        if "closed_as" in notice.finding["unmapped"]:
            kind = apprise.NotifyType.INFO
        if not self._service().notify(body, title, kind, body_format=apprise.NotifyFormat.TEXT):
            raise DeliveryError("the service could not be reached, or refused the message")

    def _service(self) -> apprise.Apprise:
        service = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
        if not service.add(self._destination.address()):
            raise InputError("apprise does not accept its URL")
        return service


def message_of(notice: Notice, show_names: bool) -> tuple[str, str]:
    """Return a title and a body. Unless `show_names`, they hold nothing that came from a log or the directory."""
    finding = notice.finding
    about = finding["unmapped"]
    who = _person(notice) if show_names else notice.pseudonym
    if "closed_as" in about:
        title = f"conro: alert on {who} closed as {about['closed_as']}"
    else:
        change = "updated" if revision_of(finding) > 1 else "new"
        title = f"conro: {change} alert on {who}, {finding['severity'].lower()} severity"
    lines = [f"Session from {spell(finding['start_time'])} to {spell(finding['end_time'])}."]
    if show_names:
        lines += [f"- {defused(reason['text'])}" for reason in about["reasons"][:MOST_REASONS]]
    lines += [f"Alert {id_of(finding)}, revision {revision_of(finding)}", finding["finding_info"]["src_url"]]
    return title, "\n".join(lines)


def defused(text: str) -> str:
    """Make untrusted text one short line that can mention nobody, link nowhere and carry no markup."""
    line = "".join(character if character.isprintable() else " " for character in text[:MOST_CHARACTERS])
    line = line.translate(_HARMLESS).replace("://", "(://)").replace("=?", "= ?")  # "=?" opens a coded mail header.
    return re.sub(r"\.(?=[^\W\d_])", "(.)", line)  # Chat services make links of bare domain names, and fetch them.


def _person(notice: Notice) -> str:
    user = notice.finding["evidences"][0]["user"]
    details = [user["name"]] if "full_name" in user else []
    details += [group["name"] for group in user.get("groups", ())]
    name = user.get("full_name", user["name"])
    return defused(f"{name} ({', '.join(details)})" if details else name)
