"""Encryption at rest in the age format, which the ``age`` program also reads and writes.

A *recipient* is a public key, ``age1...``. An *identity* is the matching private key, alone or as
the text of the key file that ``age-keygen`` writes. No error message repeats a key, because a
mistyped argument may be a secret one.
"""

from collections.abc import Sequence

import pyrage
from pyrage import x25519

from privex.checks import as_list
from privex.errors import PrivexError

_PRIVATE = "AGE-SECRET-KEY-"
_BEGINNINGS = (b"age-encryption.org/", b"-----BEGIN AGE ENCRYPTED FILE-----")


def new_keys() -> tuple[str, str]:
    """A fresh identity and its recipient, from the operating system's randomness."""
    identity = x25519.Identity.generate()
    return str(identity), str(identity.to_public())


def check_recipient(text: str) -> x25519.Recipient:
    """The age public key in ``text``. Anything else is refused."""
    if _PRIVATE in str(text).upper():
        raise PrivexError(
            "The recipient is a private key, which must stay secret. Give its public key, which "
            "starts with age1: `age-keygen -y KEYFILE` prints it."
        )
    try:
        return x25519.Recipient.from_str(str(text).strip())
    except pyrage.RecipientError:
        raise PrivexError(
            "The recipient is not an age public key, which starts with age1 and has 62 "
            "characters. Copy it again, or make one with `age-keygen -o KEYFILE`."
        ) from None


def encrypt(data: bytes, recipients: Sequence[str]) -> bytes:
    """``data`` as an age file that the identity of any one recipient opens."""
    if not (keys := as_list(recipients)):
        raise PrivexError("No recipient is named, so nobody could decrypt. Give a public key.")
    return pyrage.encrypt(data, [check_recipient(key) for key in keys])


def decrypt(data: bytes, identity: str) -> bytes:
    """The whole content of an age file. Nothing is returned unless all of it is intact."""
    keys = _identities(identity)
    if not data.lstrip().startswith(_BEGINNINGS):
        raise PrivexError(
            "This is not an age file, or its first line is damaged. Check that it is the "
            "encrypted file."
        )
    try:
        return pyrage.decrypt(data, keys)
    except (pyrage.DecryptError, OSError) as error:
        if "no matching keys" in str(error).lower():
            raise PrivexError(
                "This key does not open the file: it was encrypted for someone else, or its "
                "header is damaged. Use the private key of one of its recipients."
            ) from error
        raise PrivexError(
            "The encrypted file is damaged or cut short, so nothing was decrypted. "
            "Get another copy."
        ) from error


def _identities(text: str) -> list[x25519.Identity]:
    lines = [line.strip() for line in str(text).splitlines()]
    try:
        keys = [x25519.Identity.from_str(line) for line in lines if line and line[0] != "#"]
    except pyrage.IdentityError:
        keys = []
    if not keys:
        raise PrivexError(
            "The identity is not an age private key. Give the text of the key file that "
            "`age-keygen` wrote, not the file's name or the public key."
        )
    return keys
