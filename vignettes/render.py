"""Run the vignettes and write each one's Markdown and figures.

    python vignettes/render.py [--check] [NAME ...]

A page holds what its script prints, warns of and draws. Progress bars and other notices go to
stderr and are left out, as is the value of a cell's last line. ``--check`` writes nothing, and
fails on stale text or a missing figure. It does not compare the output of a cell marked
``# %% tags=["needs-r"]``, so it passes with or without R; writing such a page needs R.
"""

from __future__ import annotations

import argparse
import base64
import difflib
import io
import re
import sys
import tempfile
from pathlib import Path

import jupytext
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell
from PIL import Image

from discrim.compat.session import r_versions

HERE = Path(__file__).resolve().parent
FROM_R = "<!-- needs R -->\n{}\n<!-- end -->"

# Runs ahead of each vignette. Python's own warnings name a file, which differs between machines.
SETUP = """
%matplotlib inline
%config InlineBackend.print_figure_kwargs = {"bbox_inches": "tight", "dpi": 100}
import warnings
warnings.showwarning = lambda message, category, *_: print(f"{category.__name__}: {message}")
"""


def run(script: Path) -> list[NotebookNode]:
    """The script's cells, with their outputs."""
    notebook = jupytext.read(script, fmt="py:percent")
    notebook.cells.insert(0, new_code_cell(SETUP))
    # With no folder to search, the only kernel is that of this interpreter.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    with tempfile.TemporaryDirectory() as folder:
        if sys.platform != "win32":  # private sockets, where there are any, instead of open ports
            kernel.transport, kernel.ip = "ipc", f"{folder}/kernel"
        client = NotebookClient(notebook, kernel, resources={"metadata": {"path": HERE}})
        return client.execute(cleanup_kc=True).cells[1:]


def printed(cell: NotebookNode) -> str:
    """What a cell printed, as a fenced block; empty if it printed nothing."""
    text = "".join(output.text for output in cell.outputs if output.get("name") == "stdout")
    text = re.sub(r" +$", "", text, flags=re.MULTILINE).strip("\n")
    block = f"```text\n{text}\n```" if text else ""
    return FROM_R.format(block) if "needs-r" in cell.metadata.get("tags", ()) else block


def page(script: Path) -> tuple[str, dict[Path, bytes]]:
    """A vignette's Markdown, and its figures by path."""
    blocks = [f"<!-- Written by render.py from {script.name}: edit that file. -->"]
    figures: dict[Path, bytes] = {}
    for cell in run(script):
        if cell.cell_type != "code":
            blocks.append(cell.source)
            continue
        blocks += [f"```python\n{cell.source}\n```", printed(cell)]
        for output in cell.outputs:
            if png := output.get("data", {}).get("image/png"):
                name = f"figures/{script.stem}_{len(figures) + 1}.png"
                figures[HERE / name] = base64.b64decode(png)
                blocks.append(f"![Figure {len(figures)}]({name})")
    return "\n\n".join(filter(None, blocks)) + "\n", figures


def write(script: Path) -> None:
    text, figures = page(script)
    if re.search(FROM_R.format(".*?"), text, flags=re.DOTALL):
        r_versions()  # raises without R, before a page that shows R's verdict is overwritten
    script.with_suffix(".md").write_text(text, encoding="utf-8", newline="\n")
    (HERE / "figures").mkdir(exist_ok=True)
    for old in HERE.glob(f"figures/{script.stem}_*.png"):
        old.unlink()
    for path, png in figures.items():
        # A palette makes the file a third of the size.
        image = Image.open(io.BytesIO(png)).convert("RGB")
        image.quantize(method=Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def faults(script: Path) -> list[str]:
    """Lines that say how the committed page differs from a fresh run."""
    text, figures = page(script)
    path = script.with_suffix(".md")
    committed = path.read_text(encoding="utf-8") if path.exists() else ""
    old, new = (
        re.sub(FROM_R.format(".*?"), "", version, flags=re.DOTALL).splitlines()
        for version in (committed, text)
    )
    stale = difflib.unified_diff(old, new, path.name, "a fresh run", lineterm="")
    return [*stale, *(f"missing: {figure.name}" for figure in figures if not figure.exists())]


def main() -> int:
    parser = argparse.ArgumentParser(description="Run the vignettes and write their pages.")
    parser.add_argument("names", nargs="*", metavar="NAME", help="how a file name starts, as 02")
    parser.add_argument("--check", action="store_true", help="write nothing; fail on stale pages")
    arguments = parser.parse_args()
    scripts: list[Path] = []
    for name in arguments.names or ["[0-9]"]:
        matches = sorted(HERE.glob(f"{Path(name).stem}*.py"))
        if not matches:
            parser.error(f"no vignette's name starts with {name!r}")
        scripts += matches
    failed = False
    for script in scripts:
        print(script.name, flush=True)
        if not arguments.check:
            write(script)
        elif found := faults(script):
            print(*found, sep="\n")
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
