"""What can be shown of a log's text without naming anybody: a site, a file's type, a count.

A name can be spelt in too many ways to be found and replaced. So nothing here passes text through: a site must be a
registrable domain, and a file's type must be on a list.
"""

import re
from functools import cache, lru_cache

import polars as pl
from publicsuffixlist import PublicSuffixList

from conro.console.desk.events import Event
from conro.console.plurals import counted
from conro.sessionizer.actions import MAIL, WEB

_BEFORE_HOST = r"^(?:[A-Za-z][A-Za-z0-9+.-]*://)?(?:[^/?#\\]*@)?"
_AFTER_HOST = r"(?:[:/?#]|$)"
#: This pattern means the same to Python and to Polars. Its group is the host's name.
HOST_OF_URL = rf"{_BEFORE_HOST}([A-Za-z0-9.-]+){_AFTER_HOST}"
_HOST_OF_ADDRESS = r"@([A-Za-z0-9.-]+)"
_RESERVED_FOR_EXAMPLES = "example"
_FILE_TYPES = frozenset(
    [
        "7z",
        "avi",
        "bak",
        "bat",
        "bmp",
        "bz2",
        "cpp",
        "csv",
        "db",
        "dll",
        "dmg",
        "doc",
        "docm",
        "docx",
        "dwg",
        "eml",
        "exe",
        "gif",
        "gz",
        "htm",
        "html",
        "iso",
        "jar",
        "java",
        "jpeg",
        "jpg",
        "js",
        "json",
        "kdbx",
        "key",
        "log",
        "md",
        "mdb",
        "mov",
        "mp3",
        "mp4",
        "msg",
        "msi",
        "odp",
        "ods",
        "odt",
        "parquet",
        "pdf",
        "pem",
        "pfx",
        "png",
        "ppt",
        "pptx",
        "ps1",
        "psd",
        "pst",
        "py",
        "rar",
        "rtf",
        "sh",
        "sql",
        "step",
        "svg",
        "tar",
        "tgz",
        "tif",
        "tiff",
        "txt",
        "vsdx",
        "wav",
        "xls",
        "xlsm",
        "xlsx",
        "xml",
        "yaml",
        "yml",
        "zip",
    ]
)


@cache
def _public_suffixes() -> PublicSuffixList:
    # With the private suffixes, jdoe.github.io would be a site. With unknown ones, so would the host jdoe-pc.corp.
    return PublicSuffixList(accept_unknown=False, only_icann=True)


@lru_cache(maxsize=1 << 14)
def site_of(host: str) -> str:
    """Return a host's registrable domain, or nothing for an address or an internal name."""
    labels = host.lower().strip(".").split(".")
    if not all(re.fullmatch(r"[a-z0-9-]+", label) for label in labels):
        return ""
    if len(labels) > 1 and labels[-1] == _RESERVED_FOR_EXAMPLES:
        return ".".join(labels[-2:])
    return _public_suffixes().privatesuffix(".".join(labels)) or ""


def as_site(text: str) -> str:
    """Return the text as a site if it is exactly one, so that a search for it finds only what the mask shows."""
    host = re.sub(r"^(?:https?://)?(?:www\.|@)?", "", text.strip().lower()).rstrip("/")
    return host if site_of(host) == host else ""


def on_site(site: str) -> pl.Expr:
    """Match the events for which `sites_in` gives this site."""
    within = rf"(?:[a-z0-9-]+\.)*{pl.escape_regex(site)}"

    def has_url(field: str) -> pl.Expr:
        is_url = pl.col("action").is_in(WEB) | pl.col(field).str.contains("://", literal=True)
        return is_url & pl.col(field).str.contains(rf"(?i){_BEFORE_HOST}{within}{_AFTER_HOST}")

    def has_address(field: str) -> pl.Expr:
        return pl.col(field).str.contains(rf"(?i)@{within}(?:[^a-z0-9.-]|$)")

    is_mailed = pl.col("action").is_in(MAIL) & has_address("target")
    return has_url("target") | has_url("destination") | is_mailed | has_address("destination")


def sites_in(event: Event) -> list[str]:
    """Return the sites that an event visited, or sent something to."""
    hosts = []
    if event.action in MAIL:
        hosts += re.findall(_HOST_OF_ADDRESS, event.target)
    elif event.action in WEB or "://" in event.target:
        hosts += re.findall(HOST_OF_URL, event.target)
    is_url = event.action in WEB or "://" in event.destination
    hosts += re.findall(HOST_OF_URL if is_url else _HOST_OF_ADDRESS, event.destination)
    return [site for site in dict.fromkeys(map(site_of, hosts)) if site]


def file_type_of(event: Event) -> str:
    if event.action in MAIL or event.action in WEB:
        return ""
    ending = event.target.lower().rpartition(".")[2]
    return f"a .{ending} file" if ending in _FILE_TYPES and "." in event.target else ""


def counts_of(event: Event) -> list[str]:
    """Count an event's recipients and attachments, and say how much it moved and from which country."""
    parts = []
    if event.action in MAIL and "@" in event.target:
        parts.append(counted(event.target.count("@"), "recipient"))
    if event.attachments not in ("", "0"):
        is_count = event.attachments.isdecimal() and len(event.attachments) <= 3
        parts.append(counted(int(event.attachments) if is_count else event.attachments.count(";") + 1, "attachment"))
    if event.amount:
        parts.append(event.size)
    if re.fullmatch(r"[A-Z]{2}", event.country):
        parts.append(f"country {event.country}")
    return parts
