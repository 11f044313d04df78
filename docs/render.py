"""Runs the code of the README and the manual, and renews the output and picture below each block.

A block of Python may be followed by a block of text, which gets what it prints, and then by an
image, which gets the figure that it draws.
"""

from __future__ import annotations

import contextlib
import io
import re
import tempfile
from pathlib import Path
from typing import Any

from matplotlib import pyplot
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"^```python\n(?P<code>(?s:.*?))^```\n"
    r"(\n```text\n(?P<output>(?s:.*?))^```\n)?"
    r"(\n!\[[^]]*\]\((?P<picture>.*)\))?",
    re.MULTILINE,
)


def drawn_figure() -> Image.Image:
    (number,) = pyplot.get_fignums()
    pyplot.figure(number).savefig(file := io.BytesIO(), dpi=80)
    return Image.open(file).convert("RGB").quantize(128, dither=Image.Dither.NONE)


def rendered(page: Path, names: dict[str, Any]) -> tuple[str, dict[str, Image.Image]]:
    """Run the blocks in turn among `names`. Return the new text, and the pictures by path."""
    pictures = {}

    def run(block: re.Match[str]) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(block["code"], page.name, "exec"), names)
        if block["picture"]:
            pictures[block["picture"]] = drawn_figure()
        pyplot.close("all")
        if block["output"] is None:
            return block[0]
        start, end = (at - block.start() for at in block.span("output"))
        output = re.sub(r" +$", "", printed.getvalue(), flags=re.MULTILINE)
        return block[0][:start] + output + block[0][end:]

    return BLOCK.sub(run, page.read_text("utf-8")), pictures


def main() -> None:
    for page in PAGES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            text, pictures = rendered(page, {"__name__": "__main__"})
        page.write_text(text, "utf-8")
        for path, picture in pictures.items():
            picture.save(page.parent / path, optimize=True)


if __name__ == "__main__":
    main()
