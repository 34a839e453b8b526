"""SHA-256 checksums of files and of other content."""

import hashlib
from pathlib import Path


def file_checksum(path: Path) -> str:
    """A file's SHA-256, as ``sha256sum`` prints it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: str | bytes | Path) -> str:
    """A SHA-256 checksum over strings, bytes and the contents of files."""
    total = hashlib.sha256()
    for part in parts:
        content = part.read_bytes() if isinstance(part, Path) else part
        total.update(
            hashlib.sha256(content.encode() if isinstance(content, str) else content).digest()
        )
    return total.hexdigest()
