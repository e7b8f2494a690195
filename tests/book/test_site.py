"""The real book in Chromium: served under a sub-path, opened from a folder, and downloaded into JupyterLab."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect

from helpers.publish.book import toc_pages

pytestmark = pytest.mark.slow

PAGES = toc_pages(Path(__file__).parents[2])
CHAPTERS = [page for page in PAGES if page.startswith("notebooks/")]
PATIENCE = 120_000
# Loaded by the build and by each of its kernels.
WATCH = """
import os, sys
def watch(event, args):
    looks_up = event in ("socket.getaddrinfo", "socket.gethostbyname")
    connects = event == "socket.connect" and isinstance(args[1], tuple)
    if looks_up or connects or (event == "import" and args[0] == "torch"):
        with open(os.environ["WATCH_LOG"], "a") as log:
            print(event, args[:2], file=log)
sys.addaudithook(watch)
with open(os.environ["WATCH_LOG"], "a") as log:
    print("watching", file=log)
"""


@pytest.fixture(scope="module")
def book(genbook, tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("site")
    (folder / "sitecustomize.py").write_text(WATCH)
    assert genbook("init", folder / "book").returncode == 0
    built = genbook("build", cwd=folder / "book", PYTHONPATH=str(folder), WATCH_LOG=str(folder / "log"))
    assert built.returncode == 0, built.stderr
    return folder / "book"


@pytest.fixture(scope="module")
def site(book) -> Path:
    return book / "_build" / "html"


@pytest.fixture(scope="module")
def address(book):
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=book)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/_build/html"
        server.shutdown()


@contextmanager
def visit(browser, base: str, name: str, **options):
    """A page whose figures are drawn. On leaving, it must have logged no error and asked for nothing outside `base`."""
    page = browser.new_page(**options)
    page.set_default_timeout(PATIENCE)
    page.asked, faults = [], []
    page.on("request", lambda request: page.asked.append(request.url))
    page.route(lambda url: not url.startswith(base), lambda route: route.abort())
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.goto(f"{base}/{name}")
    try:
        page.wait_for_function("!document.querySelector('.genbook-figure:not([data-drawn])')")
        page.wait_for_function("!document.querySelector('.math:not(:has(mjx-container))')")
        yield page
        assert [url for url in page.asked if not url.startswith((base, "data:", "blob:"))] == []
    finally:
        page.close()
        assert faults == []


def check_figures(page):
    assert page.locator("mjx-merror").all_inner_texts() == []
    for figure in page.locator(".genbook-figure").all():
        alt = figure.locator(".figure-chart").get_attribute("aria-label")
        assert len(alt) > 20
        assert figure.locator("svg .role-mark > *").count(), f"nothing is drawn in: {alt}"
        ticks = figure.locator("svg .role-axis-label text").all_text_contents()
        assert [tick for tick in ticks if re.search(r"\de\+\d|NaN|undefined", tick)] == [], alt
        assert figure.locator("figcaption > p").text_content()
        assert "genbook run " in figure.locator("figcaption details").text_content()
        assert figure.locator("a.figure-data[href]").count()


def test_the_build_uses_neither_the_network_nor_torch(book):
    assert (book.parent / "log").read_text().splitlines() == ["watching"] * (1 + len(CHAPTERS))


def test_no_figure_offers_a_reference_line_as_its_data(site):
    assert min(len(path.read_text(encoding="utf-8").splitlines()) for path in site.glob("_data/*.csv")) > 2


@pytest.mark.parametrize("name", PAGES)
def test_a_page_works_under_a_sub_path(browser, address, site, name):
    with visit(browser, address, f"{name}.html", viewport={"width": 1300, "height": 900}) as page:
        check_figures(page)
        assert name not in CHAPTERS or page.locator(".genbook-figure").count()

        def file(url: str) -> Path:
            return site / unquote(urlsplit(url).path.removeprefix(urlsplit(address).path + "/"))

        assert sum(file(url).stat().st_size for url in set(page.asked) if url.startswith(address)) < 3_000_000
        for link in set(page.eval_on_selector_all("a[href]", "links => links.map(link => link.href)")):
            if link.startswith("http://127.0.0.1"):
                anchor = unquote(urlsplit(link).fragment)
                assert file(link).is_file(), link
                assert not anchor or f'id="{anchor}"' in file(link).read_text(encoding="utf-8"), link

        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        for control in page.locator(".vega-bind :is(select, input[type=range])").all():
            assert control.evaluate(MOVE_AND_SEE_A_CHANGE), control.get_attribute("name")


MOVE_AND_SEE_A_CHANGE = """async control => {
  const picture = () => control.closest(".genbook-figure").querySelector("svg").innerHTML;
  const [before, start] = [picture(), control.value];
  const others = (control.options ? [...control.options].map(option => option.value) : [control.min, control.max])
    .filter(value => value !== start);
  const set = async value => {
    control.value = value;
    for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, {bubbles: true}));
    for (let waits = 0; waits < 20; waits++) {
      await new Promise(done => setTimeout(done, 100));
      if (value === start || picture() !== before) break;
    }
    return picture() !== before;
  };
  let changed = others.length === 0;
  for (const value of others) if (changed ||= await set(value)) break;
  await set(start);
  return changed;
}"""


@pytest.mark.parametrize("name", PAGES)
def test_a_page_works_from_a_folder_on_a_dark_phone(browser, site, name):
    phone = {"viewport": {"width": 375, "height": 700}, "color_scheme": "dark"}
    with visit(browser, site.as_uri(), f"{name}.html", **phone) as page:
        check_figures(page)
        assert page.locator(".genbook-figure:not([data-drawn=dark])").count() == 0
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_front_page_has_every_claim_and_a_figure_that_responds(browser, address):
    with visit(browser, address, "book/index.html") as page:
        claims = {text[:2] for text in page.locator(".genbook-claims td:first-child").all_inner_texts()}
        assert claims == {"A1", "A2", "A3", "A4", "B1", "B2", "B3", "B4", "B5", "B6"}
        with page.expect_download() as download:
            page.locator("a.figure-data").first.click()
        assert len(download.value.path().read_text(encoding="utf-8").splitlines()) > 2
        page.emulate_media(color_scheme="dark")
        expect(page.locator(".genbook-figure")).to_have_attribute("data-drawn", "dark", timeout=PATIENCE)
        page.locator("svg .role-mark > *").evaluate_all(
            "marks => marks.find(mark => mark.__data__.tooltip)"
            ".dispatchEvent(new MouseEvent('pointermove', {bubbles: true}))"
        )
        expect(page.locator("#vg-tooltip-element")).to_be_visible(timeout=PATIENCE)


def test_a_solution_folds_out(browser, address):
    with visit(browser, address, f"{CHAPTERS[0]}.html") as page:
        solution = page.locator(".solution").first
        folded = solution.bounding_box()["height"]
        solution.locator(".admonition-title").click(position={"x": 8, "y": 8})
        page.wait_for_function(
            "([box, height]) => box.offsetHeight > height + 30", arg=[solution.element_handle(), folded]
        )


def test_the_contents_open_on_a_phone(browser, address):
    with visit(browser, address, "book/glossary.html", viewport={"width": 375, "height": 700}) as page:
        page.locator(".primary-toggle:visible").click()
        page.locator(".bd-links a", has_text="Primer").click()
        page.wait_for_url("**/primer.html")


def test_search_finds_a_term_and_loads_its_index_only_then(browser, address):
    with visit(browser, address, f"{PAGES[0]}.html") as page:
        assert [url for url in page.asked if "searchindex" in url] == []
        page.locator(".search-button-field:visible").click()
        page.locator("#pst-search-dialog input").fill("autocorrelation")
        page.keyboard.press("Enter")
        expect(page.locator("ul.search a[href*=glossary]").first).to_be_visible(timeout=PATIENCE)


def test_a_runs_page_needs_no_other_file(browser, genbook, book, tmp_path):
    name = Path(CHAPTERS[0]).name
    assert genbook("run", name, "--out", tmp_path, cwd=book).returncode == 0
    with visit(browser, tmp_path.as_uri(), f"{name}.html", viewport={"width": 375, "height": 700}) as page:
        check_figures(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert len([url for url in page.asked if url.startswith("file:")]) == 1


@pytest.fixture(scope="module")
def lab(site, tmp_path_factory):
    """JupyterLab on a folder of the notebooks that the book offers for download, with their outputs cleared."""
    home, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    shutil.copytree(site / "_sources" / "notebooks", home / "downloads")
    for path in (home / "downloads").iterdir():
        notebook = json.loads(path.read_bytes())
        for cell in notebook["cells"]:
            cell |= {"outputs": [], "execution_count": None} if cell["cell_type"] == "code" else {}
        path.write_text(json.dumps(notebook))
    settings = home / "config" / "lab" / "user-settings" / "@jupyterlab" / "notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    folders = {f"JUPYTER_{kind.upper()}_DIR": str(home / kind) for kind in ("config", "data", "runtime")}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    offline = [
        "--LabApp.news_url=",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    environment = os.environ | folders | {"JUPYTER_TOKEN": token, "IPYTHONDIR": str(home / "ipython")}
    command = [sys.executable, "-m", "jupyterlab", *options, *offline]
    with subprocess.Popen(command, cwd=home / "downloads", env=environment) as server:
        try:
            while not (found := [text for path in home.glob("runtime/jpserver-*.json") if (text := path.read_text())]):
                assert server.poll() is None
                time.sleep(0.2)
            yield json.loads(found[0])["url"], token
        finally:
            server.terminate()


@pytest.mark.parametrize("name", CHAPTERS)
def test_a_downloaded_notebook_runs_and_draws_in_jupyterlab(browser, lab, site, name):
    figures = (site / f"{name}.html").read_text(encoding="utf-8").count('<figure class="genbook-figure"')
    page = browser.new_page()
    page.set_default_timeout(PATIENCE)
    page.goto(f"{lab[0]}lab/workspaces/{Path(name).name}/tree/{Path(name).name}.ipynb?token={lab[1]}")
    page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'")
    assert page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(page.locator(".vega-embed :is(canvas, svg).marks")).to_have_count(figures, timeout=PATIENCE)
    assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts() == []
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    page.close()
