"""Write a file whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from privex.errors import PrivexError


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


def check_folder(folder: Path, names: Iterable[str], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work is done, files that cannot be written or that are inputs."""
    sources = [path for path in inputs if path]
    for name in names:
        check_writable(folder / name, sources)


def write_folder(folder: Path, files: Mapping[str, str], inputs: Iterable[Path | None]) -> None:
    """Write the files. None is replaced until all are ready."""
    check_folder(folder, files, inputs)
    with ExitStack() as drafts:
        for name, content in files.items():
            draft = drafts.enter_context(replacing(folder / name))
            draft.write_bytes(content.encode(errors="replace"))
