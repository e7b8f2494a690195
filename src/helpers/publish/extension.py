"""A Sphinx extension, named in _config.yml, that gives pages their scripts from our own copies."""

import re
import shutil
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config

from helpers.charts.html import STATIC, vega_script
from helpers.publish import mathjax

# Jupyter Book loads these on every page, for features that would ask other hosts for code. Sphinx's own MathJax
# also overlooks formulas in captions.
_UNUSED = ("sphinx-thebe", "THEBE_JS_URL", "mathjax@", "window.MathJax")


def _configure(_: Sphinx, config: Config) -> None:
    config.templates_path = [*config.templates_path, str(Path(__file__).parent / "templates")]
    options = config.html_theme_options
    if options.get("repository_url"):
        options["use_repository_button"] = True
    else:
        options["launch_buttons"] = {}


def _add_scripts(app: Sphinx, _page: str, _template: str, context: dict[str, Any], _tree: Any) -> None:
    body = context.get("body", "")
    unused = _UNUSED if re.search(r'class="[^"]*\bsd-', body) else (*_UNUSED, "sphinx-design")
    for assets in (context["script_files"], context["css_files"]):
        assets[:] = [asset for asset in assets if not _mentions(asset, unused)]
    if "genbook-figure" in body:
        app.add_js_file("figures.js", defer="defer")
    if mathjax.needed(body):
        app.add_js_file("mathjax.js", defer="defer")


def _mentions(asset: Any, words: tuple[str, ...]) -> bool:
    text = f"{asset.filename} {asset.attributes.get('body', '')}"
    return any(word in text for word in words)


def _write_assets(app: Sphinx, error: Exception | None) -> None:
    if error:
        return
    static = Path(app.outdir, "_static")
    (static / "figures.js").write_text(vega_script(), encoding="utf-8")
    (static / "mathjax.js").write_text(mathjax.script(), encoding="utf-8")
    shutil.copytree(mathjax.FONTS, static / "mathjax-fonts")
    shutil.copy(mathjax.FOLDER / "LICENSE", static / "mathjax-fonts")
    shutil.copy(STATIC / "figures.css", static)
    # The theme draws its icons twice, with a web font and with this 1.5 MB script. The font is enough.
    (static / "scripts" / "fontawesome.js").write_text("")
    Path(app.outdir, ".nojekyll").touch()


def setup(app: Sphinx) -> None:
    app.add_css_file("figures.css")
    app.connect("config-inited", _configure, priority=100)
    app.connect("html-page-context", _add_scripts, priority=900)
    app.connect("build-finished", _write_assets)
