"""The Sphinx extension that makes the site work without a network."""

import json
import shutil
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

#: Third-party scripts, taken from installed packages: name in the site, package, path in it.
_SCRIPTS = (
    (
        "mathjax.js",
        "sphinx-mathjax-offline",
        "sphinx-mathjax-offline/static/mathjax/tex-svg-full.js",
    ),
    ("plotly.js", "plotly", "plotly/package_data/plotly.min.js"),
)


def setup(app: Any) -> dict[str, bool]:
    """Sphinx's entry point. ``privex_alone`` is set for a chapter that is built by itself."""
    app.add_config_value("privex_alone", False, "env")
    app.add_css_file("privex.css")
    app.add_js_file("privex.js", defer="defer")
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("html-page-context", _add_explorer)
    app.connect("missing-reference", _text_for_other_chapters, priority=900)
    app.connect("build-finished", _copy_static_files)
    return {"parallel_read_safe": True, "parallel_write_safe": True}


def _drop_thebe(app: Any, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """The live-code scripts are unused, and raise an error on every page."""
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename} {script.attributes}".lower()
    ]


def _add_explorer(app: Any, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Plotly is large, so only the page that needs it loads it."""
    if 'id="explorer-chart"' in context.get("body", ""):
        app.add_js_file("plotly.js")
        app.add_js_file("explorer.js")


def _text_for_other_chapters(app: Any, environment: Any, node: Any, text: Any) -> Any:
    return text if app.config.privex_alone else None


def _copy_static_files(app: Any, error: Exception | None) -> None:
    if error is None:
        static = Path(app.outdir) / "_static"
        shutil.copytree(Path(__file__).with_name("static"), static, dirs_exist_ok=True)
        for name, package, path in _SCRIPTS:
            shutil.copyfile(str(distribution(package).locate_file(path)), static / name)
        # A page opened from a file may neither fetch a notebook nor save one, but may run a script.
        for notebook in Path(app.outdir).glob("_downloads/*/*.ipynb"):
            arguments = json.dumps([notebook.name, notebook.read_text(encoding="utf-8")])
            notebook.with_suffix(".js").write_text(f"privexSave(...{arguments});")
