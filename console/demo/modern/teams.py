"""The made-up company's teams, and what an ordinary day holds for each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Team:
    name: str
    role: str
    size: int  # It has this many people in every forty.
    tools: tuple[str, ...]  # The team visits these sites daily, and sometimes uploads to them.
    contacts: tuple[str, ...]  # The team mails these outside domains.
    reads: tuple[str, ...]  # The team sometimes opens the files of these other teams.
    # The rest are means for one person's day.
    files: float
    mails: float
    print_jobs: float
    outside_share: float  # This share of its mail leaves the company.


def _domains(kind: str, count: int) -> tuple[str, ...]:
    return tuple(f"{kind}-{number}.example" for number in range(1, count + 1))


_CUSTOMERS = _domains("customer", 150)
_SUPPLIERS = _domains("supplier", 25)
_CANDIDATES = ("gmail.com", "outlook.com", "recruiter.example", "yahoo.com", "insurer.example")

# fmt: off
ENGINEERING = Team(
    "Engineering", "Engineer", 12, ("git.corp.example", "stackoverflow.com", "github.com", "tickets.example"),
    _SUPPLIERS[:6], ("Product", "Support"), files=5, mails=2, print_jobs=0.03, outside_share=0.08,
)
SALES = Team(
    "Sales", "Account executive", 7, ("crm.example", "www.linkedin.com", "e-sign.example"),
    _CUSTOMERS, ("Marketing", "Product", "Legal"), files=7, mails=9, print_jobs=0.2, outside_share=0.6,
)
SUPPORT = Team(
    "Support", "Support agent", 5, ("helpdesk.example", "crm.example", "tickets.example"),
    _CUSTOMERS, ("Product", "Engineering"), files=4, mails=6, print_jobs=0.03, outside_share=0.5,
)
FINANCE = Team(
    "Finance", "Accountant", 4, ("ledger.example", "bank.example", "tax-office.example"),
    _SUPPLIERS + _CUSTOMERS[:30], ("Sales", "Legal"), files=12, mails=6, print_jobs=0.8, outside_share=0.35,
)
MARKETING = Team(
    "Marketing", "Marketer", 3, ("www.canva.com", "www.linkedin.com", "newsletters.example", "cms.corp.example"),
    _domains("agency", 5), ("Product", "Sales"), files=9, mails=5, print_jobs=0.3, outside_share=0.35,
)
IT = Team(
    "IT", "Administrator", 3, ("admin.corp.example", "learn.microsoft.com", "tickets.example"),
    _SUPPLIERS[6:14], ("Engineering",), files=4, mails=4, print_jobs=0.05, outside_share=0.15,
)
PRODUCT = Team(
    "Product", "Product manager", 2, ("www.figma.com", "tickets.example", "analytics.example"),
    _CUSTOMERS[:20], ("Engineering", "Marketing", "Support"), files=10, mails=5, print_jobs=0.1, outside_share=0.15,
)
PEOPLE = Team(
    "People", "HR partner", 2, ("payroll.example", "www.linkedin.com", "www.indeed.com"),
    _CANDIDATES, ("Legal",), files=9, mails=7, print_jobs=0.8, outside_share=0.35,
)
LEGAL = Team(
    "Legal", "Counsel", 2, ("e-sign.example", "case-law.example"),
    _domains("law-firm", 3) + _CUSTOMERS[:40], ("Sales", "People", "Finance"),
    files=10, mails=6, print_jobs=1.0, outside_share=0.4,
)
# fmt: on
TEAMS = (ENGINEERING, SALES, SUPPORT, FINANCE, MARKETING, IT, PRODUCT, PEOPLE, LEGAL)

#: Everyone visits these, the first ones most.
COMMON_SITES = (
    "www.google.com",
    "intranet.corp.example",
    "wiki.corp.example",
    "www.youtube.com",
    "en.wikipedia.org",
    "expenses.example",
    "www.amazon.com",
    *_domains("news", 8),
)
#: Each person has a few favourites among these.
PASTIME_SITES = tuple(site for kind in ("sport", "shop", "forum", "travel", "blog") for site in _domains(kind, 40))
#: Some people use one of these at work for their own affairs.
PRIVATE_SITES = ("mail.google.com", "outlook.live.com", "drive.google.com", "www.dropbox.com", "web.whatsapp.com")
ASSISTANTS = ("chatgpt.com", "claude.ai", "gemini.google.com")
#: A laptop calls these by itself, also while it is locked.
BACKGROUND_SITES = ("ctldl.windowsupdate.com", "update.googleapis.com", "telemetry.antivirus.example", "chat.example")
