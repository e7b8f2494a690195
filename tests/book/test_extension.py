"""Which scripts and styles a page of the book gets."""

from sphinx.application import Sphinx


def test_only_a_page_with_a_card_loads_the_styles_for_cards(tmp_path):
    (tmp_path / "index.rst").write_text("Plain\n=====\n\nThe word sd-card is only text.\n")
    (tmp_path / "card.rst").write_text(":orphan:\n\n.. card:: A card\n")
    config = {
        "extensions": ["myst_nb", "sphinx_design", "helpers.publish.extension"],
        "html_theme": "sphinx_book_theme",
    }
    out = tmp_path / "_build"
    Sphinx(tmp_path, None, out, out / "trees", "html", config, status=None).build()
    pages = {name: (out / f"{name}.html").read_text(encoding="utf-8") for name in ("index", "card")}
    assert [name for name, html in pages.items() if "sphinx-design.min.css" in html] == ["card"]
