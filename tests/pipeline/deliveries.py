"""A workdir with made-up alerts, and settings that name destinations."""

import json

from conro.store.alerts.log import append_alerts
from conro.store.alerts.revisions import first_revision
from conro.store.workdir import Workdir
from tests.support import MONDAY, conro

SEVERITY_NAMES = {2: "Low", 3: "Medium", 4: "High"}


def alert(id_, severity=3, origin="stream", user="U1", reason="copied 40 files to a drive", revision=1, **about):
    finding = {
        "class_uid": 2004,
        "severity_id": severity,
        "severity": SEVERITY_NAMES[severity],
        **dict.fromkeys(["time", "start_time", "end_time"], MONDAY),
        "message": f"Unusual session of {user}: {reason}",
        "metadata": {},
        "finding_info": {"uid": id_},
        "evidences": [{"user": {"name": user}}],
        "unmapped": {"user": user, "pc": "PC-1", "reasons": [{"signal": "drive", "text": reason}], "activities": []},
    }
    finding = first_revision(finding, origin)
    finding["metadata"]["uid"] = f"{id_}:{revision}"
    finding["unmapped"] |= {"revision": revision, **about}
    return finding


class Office:
    def __init__(self, folder):
        self.folder = folder
        self.workdir = Workdir.at(folder / "w")
        self.workdir.prepare({"shards": 4}, ())
        self.config = folder / "conro.toml"
        self.arguments = "deliver", "--workdir", self.workdir.root, "--config", self.config

    def configure(self, **destinations):
        lines = ['desk_url = "https://conro.corp.example/"']
        for name, settings in destinations.items():
            lines += [f"[destinations.{name}]"]
            lines += [f"{key} = {json.dumps(value, default=str)}" for key, value in settings.items()]
        self.config.write_text("\n".join(lines))

    def start(self, **destinations):
        """Configures destinations and makes them known to the workdir."""
        self.configure(**destinations)
        self.deliver()

    def secret(self, text):
        path = self.folder / f"secret-{len(list(self.folder.glob('secret-*')))}"
        path.write_text(text + "\n")
        return path

    def raise_alerts(self, *findings):
        append_alerts(self.workdir, 0, findings)

    def deliver(self, *more, status=0):
        return conro(*self.arguments, "--no-follow", *more, status=status)
