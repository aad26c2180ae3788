"""A model as files: JSON, text and safetensors, named by their own checksum. Reading them runs no code."""

import json
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, Protocol

from conro.sessionizer.errors import InputError

FORMAT = 2
MANIFEST, TENSORS, SEEN, INCIDENTS = "model.json", "weights.safetensors", "trained-on.txt", "incidents.txt"
REPORTIT = "reportit.safetensors"


class Folder(Protocol):
    def __truediv__(self, name: str, /) -> "Folder": ...
    def read_bytes(self) -> bytes: ...


class Bundle:
    def __init__(self, about: Mapping[str, Any], files: Mapping[str, bytes], format_: int = FORMAT) -> None:
        self.about = dict(about)
        self.files = dict(files)
        self.format = format_
        digest = sha256(json.dumps(self.about, sort_keys=True).encode())
        for name in sorted(self.files):
            digest.update(sha256(self.files[name]).digest())
        self.name = digest.hexdigest()[:12]

    @property
    def seen(self) -> list[str]:
        return self.files[SEEN].decode().split()

    @property
    def incidents(self) -> list[str]:
        return self.files[INCIDENTS].decode().split()

    def contents(self) -> dict[str, bytes]:
        """Return the files to write. The manifest comes last, so a bundle that has one is whole."""
        manifest = {"format": self.format, "name": self.name, "files": sorted(self.files), "about": self.about}
        return self.files | {MANIFEST: json.dumps(manifest, indent=1).encode()}

    @classmethod
    def read(cls, folder: Folder) -> "Bundle":
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format"] not in range(1, FORMAT + 1):
                raise InputError(f"{folder}: a model of format {manifest['format']}; upgrade conro to read it")
            files = {name: (folder / Path(name).name).read_bytes() for name in manifest["files"]}
            bundle = cls(manifest["about"], files, manifest["format"])
            if bundle.name != manifest["name"]:
                raise ValueError("its checksum does not match")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder}: not a whole model: {error}") from error
        return bundle
