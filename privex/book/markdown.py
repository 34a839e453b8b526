"""The book's MyST as plain Markdown, for Jupyter and the README."""

import re
from functools import cache

from pybtex.database import parse_file

from privex.paths import BOOK

BIBLIOGRAPHY = BOOK / "chapters" / "references.bib"
_ROLE = re.compile(r"\{([a-z:]+)\}`([^`<]*?)(?:\s<[^`]*>)?`")
_BOX = re.compile(
    r"^:{3,}\{(\w+)\} ?(.*?)\n(.*?)\n:{3,}$|^```\{(\w+)\}()\n(.*?)\n```$", re.M | re.S
)


def plain_markdown(myst: str) -> str:
    """Roles become their text, citations an author and a year, and boxes become quotations."""
    text = _BOX.sub(_quotation, _ROLE.sub(_role, myst))
    return re.sub(r"^(.+)\n: ", r"**\1.** ", text, flags=re.M)


def _role(found: re.Match[str]) -> str:
    role, text = found.groups()
    if role == "numref":
        return "the figure" if text.startswith("fig-") else "the table"
    if not role.startswith("cite"):
        return text
    works = [_works().get(key.strip(), (key, "n.d.")) for key in text.split(",")]
    if role == "cite:t":
        return ", ".join(f"{authors} ({year})" for authors, year in works)
    return f"({'; '.join(f'{authors} {year}' for authors, year in works)})"


def _quotation(found: re.Match[str]) -> str:
    kind, title, body = (part for part in found.groups() if part is not None)
    return "\n".join(
        f"> {line}" for line in [f"**{title or kind.title()}**", "", *body.split("\n")]
    )


@cache
def _works() -> dict[str, tuple[str, str]]:
    """Each entry of the bibliography, as its authors and year."""
    works = {}
    for key, entry in parse_file(BIBLIOGRAPHY, encoding="utf-8").entries.items():
        names = [" ".join(person.last_names).strip("{}") for person in entry.persons["author"]]
        many = len(names) > 2 or "others" in names
        works[key] = f"{names[0]} et al." if many else " and ".join(names), entry.fields["year"]
    return works
