"""Where the book's own files are, and how any file is written safely."""

import ast
import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import privex
from privex.errors import PrivexError

PACKAGE = Path(__file__).resolve().parent.parent

#: The folder with ``_toc.yml``, ``chapters`` and ``data``: inside a wheel, or else the checkout.
BOOK = PACKAGE / "_book" if (PACKAGE / "_book").is_dir() else PACKAGE.parent


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of ``path`` only if the block succeeds.

    A file that is replaced keeps its permissions, and its draft is readable by nobody else.
    """
    draft = path.with_name(f".{path.stem}.{secrets.token_hex(4)}.part{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if replaces := path.is_file():
            draft.touch(0o600)
        yield draft
        if replaces:
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        raise PrivexError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_file(path: Path, content: str | bytes) -> None:
    """Write atomically. A file that already has this content is left alone, date included."""
    data = content.encode() if isinstance(content, str) else content
    if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
        return
    with replacing(path) as draft:
        draft.write_bytes(data)


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, an output file that is an input or cannot be written."""
    if path.is_dir():
        raise PrivexError(f"{path} is a folder. Name a file to write.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise PrivexError(f"{path} is an input, which privex never overwrites. Name another file.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise PrivexError(f"Cannot write {path}: {folder} is not a writable folder.")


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


def imported_sources(code: str) -> list[Path]:
    """The package's files that ``code`` imports, directly or through one another."""
    found: set[Path] = set()
    pending = set(_imports(code))
    while pending:
        found |= pending
        pending = {p for path in pending for p in _imports(path.read_text("utf-8"))} - found
    return sorted(found)


@cache
def _imports(code: str) -> list[Path]:
    names: list[str] = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            names.append(f"{node.value.id}.{node.attr}")
    # A supported name is loaded on first use, from its home.
    inner = [privex.HOMES.get(name[7:], name[7:]) for name in names if name.startswith("privex.")]
    stems = [PACKAGE.joinpath(*name.split(".")) for name in inner]
    paths = [path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py")]
    return [path for path in paths if path.is_file()]
