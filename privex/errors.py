"""The errors that privex raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches

#: Starts a warning that rests on the original without noise, where the release is private.
FOR_THE_STEWARD = "For the steward alone: "


class PrivexError(ValueError):
    """Bad input. The message names the cause and the way out."""


class Unavailable(PrivexError):
    """A data set is neither on this computer nor downloadable."""


class Refused(PrivexError):
    """A masking method cannot keep its promise on this table. A study records it as a result."""


def quoted(names: Iterable[object]) -> str:
    """Column names as a message shows them."""
    return ", ".join(map(repr, names))


def unknown(what: str, name: object, choices: Iterable[object]) -> PrivexError:
    """The error for a name that is not among the choices, with the likeliest fix."""
    names = [str(choice) for choice in choices]
    close = get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return PrivexError(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(names) or 'none'}.")
