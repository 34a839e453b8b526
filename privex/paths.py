"""Where the package and the book's own files are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent

#: The folder with ``_toc.yml``, ``chapters`` and ``data``: inside a wheel, or else the checkout.
BOOK = PACKAGE / "_book" if (PACKAGE / "_book").is_dir() else PACKAGE.parent
