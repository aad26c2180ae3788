"""The files in the made-up company's SharePoint sites and OneDrives."""

from dataclasses import dataclass
from functools import cache
from random import Random

KB = 1000
MB = 1000 * KB
COMPANY_WIDE = "Everyone"

_FOLDERS = {
    COMPANY_WIDE: ("Handbook", "Templates", "Meetings"),
    "Engineering": ("Designs", "Firmware", "Test results", "Specifications"),
    "Sales": ("Accounts", "Proposals", "Price lists"),
    "Support": ("Runbooks", "Escalations"),
    "Finance": ("Closing", "Invoices", "Forecasts"),
    "Marketing": ("Campaigns", "Brochures", "Launches"),
    "IT": ("Configurations", "Inventory", "Runbooks"),
    "Product": ("Roadmap", "Research"),
    "People": ("Salaries", "Reviews", "Hiring"),
    "Legal": ("Contracts", "Disputes"),
}
#: Each ending stands with the median size of such a file, and the common ones stand twice.
_KINDS = 2 * (("docx", 90 * KB), ("xlsx", 150 * KB), ("pdf", 500 * KB)) + (("pptx", 2500 * KB), ("zip", 6 * MB))
_FILES_IN_A_FOLDER = 350


@dataclass(frozen=True)
class Document:
    site: str
    folder: str
    name: str
    size: int

    @property
    def url(self) -> str:
        return f"{self.site}{self.folder}/{self.name}"


@cache
def library(team: str) -> list[Document]:
    """Return the files of a team's site, folder by folder."""
    site = f"https://corp.sharepoint.example/sites/{team}/"
    return [document for folder in _FOLDERS[team] for document in _fill(site, f"Shared Documents/{folder}")]


def folder_of(team: str, folder: str) -> list[Document]:
    return [document for document in library(team) if document.folder.endswith(f"/{folder}")]


@cache
def onedrive(user: str) -> list[Document]:
    return _fill(f"https://corp-my.sharepoint.example/personal/{user}_corp_example/", "Documents/Notes")


def _fill(site: str, folder: str) -> list[Document]:
    chance = Random(site + folder)
    stem = folder.rpartition("/")[2].lower().replace(" ", "-")
    documents = []
    for number in range(_FILES_IN_A_FOLDER):
        ending, median = chance.choice(_KINDS)
        size = int(median * chance.lognormvariate(0, 1.1))
        documents.append(Document(site, folder, f"{stem}-{number:03}.{ending}", size))
    return documents
