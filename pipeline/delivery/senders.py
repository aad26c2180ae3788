"""Chooses the sender for a destination. Each kind's library is imported only if that kind is used."""

from conro.pipeline.delivery.destination import Destination, Sender
from conro.sessionizer.errors import InputError


def sender_for(destination: Destination) -> Sender:
    try:
        if destination.kind == "apprise":
            from conro.pipeline.delivery.chat import Chat

            return Chat(destination)
        if destination.kind == "syslog":
            from conro.pipeline.delivery.syslog import Syslog

            return Syslog(destination)
        from conro.pipeline.delivery.web import Elasticsearch, Splunk, Webhook

        return {"webhook": Webhook, "splunk": Splunk, "elasticsearch": Elasticsearch}[destination.kind](destination)
    except InputError as error:
        raise InputError(f"destination {destination.name}: {error}") from None
