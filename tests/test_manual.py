"""Runs the code of the README, the manual, the docstrings and the examples."""

import doctest
import re
import runpy
import sys
from difflib import SequenceMatcher
from pathlib import Path

import pytest
from matplotlib import pyplot

import loofit
from docs import render

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.mark.parametrize(
    "page",
    [page for page in render.PAGES if "```python" in page.read_text("utf-8")],
    ids=lambda page: page.name,
)
def test_page(page):
    names, shown = {"__name__": "__main__"}, page.read_text("utf-8")
    text, pictures = render.rendered(page, names)
    assert any(hasattr(value, "n_features_in_") for value in names.values())
    # Rounding differs between processors, and may change a figure or the order of two lines.
    assert SequenceMatcher(None, shown.split(), text.split(), autojunk=False).ratio() > 0.9
    assert list(pictures) == re.findall(r"!\[[^]]*\]\((.*)\)", shown)
    assert all((page.parent / path).exists() for path in pictures)


@pytest.mark.parametrize(
    "name", [name for name in loofit.__all__ if ">>>" in getattr(loofit, name).__doc__]
)
def test_docstring(name):
    example = doctest.DocTestParser().get_doctest(
        getattr(loofit, name).__doc__, dict(vars(loofit)), name, None, 0
    )
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("name", ["spectra", "genes", "smoother", "gap_and_edge"])
def test_example(name, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert Path(f"{name}.png").stat().st_size > 10_000


def test_demo(capsys):
    runpy.run_path(str(ROOT / "examples" / "demo.py"))
    errors = list(
        map(float, re.findall(r"test (?:RMSE|log loss) ([\d.]+)", capsys.readouterr().out))
    )
    assert len(errors) == 6
    assert all(ours < 1.1 * peer for ours, peer in zip(errors[::2], errors[1::2], strict=True))
