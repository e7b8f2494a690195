"""An executed notebook as a list of blocks, in reading order. The book and a run's page each write these out."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from html import escape
from typing import Any, Literal

from nbformat import NotebookNode

from helpers.charts.display import VEGA_LITE
from helpers.charts.html import Address, figure_html, inline
from helpers.publish.chapters import tags

Kind = Literal["markdown", "html", "code", "folded code", "text", "summary", "claim", "exercise", "solution"]

_LINK = re.compile(r"(?<![\\!])\[([^\[\]]+)\]\((?!\w+:|#)([^()\s#]+)(#[^()\s]*)?\)")


@dataclass
class Block:
    kind: Kind
    text: str
    about: dict[str, Any] = field(default_factory=dict)
    """What `helpers.charts` recorded beside the output, or an exercise's title."""
    inner: list[Block] = field(default_factory=list)
    """A solution's content."""


def blocks(notebook: NotebookNode, command: str, address: Address = inline) -> list[Block]:
    """`command` is the one that re-makes the figures, and `address` keeps their data."""
    page: list[Block] = []
    for cell in notebook.cells:
        if "remove-cell" in tags(cell) or not cell.source.strip():
            continue
        if "exercise" in tags(cell):
            titled = re.match(r"\*\*(.+?)\.?\*\*\s*(.*)", cell.source.strip(), re.DOTALL)
            page.append(Block("exercise", titled[2] if titled else cell.source, {"title": titled[1] if titled else ""}))
        elif "solution" in tags(cell):
            if page[-1].kind != "solution":
                page.append(Block("solution", ""))
            page[-1].inner += _cell(cell, command, address)
        else:
            page += _cell(cell, command, address)
    summaries = [block for block in page if block.kind == "summary"]
    rest = [block for block in page if block.kind != "summary"]
    if not summaries:
        return rest
    # The opening cell may run on into its first section, and the answer belongs before that.
    opening, *sections = re.split(r"(?m)^(?=## )", rest[0].text, maxsplit=1)
    return [Block(rest[0].kind, opening), *summaries, *(Block(rest[0].kind, text) for text in sections), *rest[1:]]


def _cell(cell: NotebookNode, command: str, address: Address) -> Iterator[Block]:
    if cell.cell_type != "code":
        yield Block("markdown", cell.source)
        return
    displays = any("genbook" in output.get("metadata", {}) for output in cell.outputs)
    folded = "hide-input" in tags(cell) or (displays and not {"solution", "show-input", "plan"} & set(tags(cell)))
    shown = [block for output in cell.outputs if (block := _output(output, command, address))]
    code = [] if "remove-input" in tags(cell) else [Block("folded code" if folded else "code", cell.source)]
    yield from [*code, *shown]


def _output(output: NotebookNode, command: str, address: Address) -> Block | None:
    if output.output_type == "stream":
        return Block("text", output.text.rstrip()) if output.name == "stdout" else None
    data, about = output.get("data", {}), output.get("metadata", {}).get("genbook", {})
    kind = about.get("kind")
    if kind == "caption" or "application/vnd.jupyter.widget-view+json" in data:
        return None
    if kind == "figure":
        words = {key: about[key] for key in ("caption", "alt", "runs")}
        return Block("html", figure_html(data[VEGA_LITE], command=command, address=address, **words), about)
    if "text/markdown" in data:
        return Block(kind if kind in ("summary", "claim") else "markdown", data["text/markdown"], about)
    if "image/png" in data:
        alt = escape(data.get("text/plain", ""))
        return Block(
            "html", f'<img alt="{alt}" style="max-width:100%" src="data:image/png;base64,{data["image/png"]}">'
        )
    if "text/html" in data:
        return Block("html", f'<div class="genbook-table" tabindex="0">{data["text/html"]}</div>')
    return Block("text", data["text/plain"]) if "text/plain" in data else None


def warnings(notebook: NotebookNode) -> str:
    """All that the cells wrote to standard error, which pages leave out."""
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return "".join(output.text for output in outputs if output.get("name") == "stderr").strip()


def training_code(notebook: NotebookNode) -> list[str]:
    """The solutions that train, which stand in Markdown cells so that neither a build nor Run All starts them."""
    cells = (cell.source for cell in notebook.cells if "trains" in tags(cell))
    return [code for source in cells for code in re.findall(r"(?ms)^```python\n(.*?)^```", source)]


def drop_links(markdown: str, unreachable: Callable[[str], bool]) -> str:
    """Leave just the words of each link to a file for which `unreachable` is true."""
    return _LINK.sub(lambda link: link[1] if unreachable(link[2]) else link[0], markdown)
