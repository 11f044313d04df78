"""Runs the code of the README, the manual, the docstrings and the examples."""

import doctest
import re
import runpy
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

import loofit

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PYTHON = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
CODE = {page.name: "\n".join(PYTHON.findall(page.read_text("utf-8"))) for page in PAGES}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.mark.parametrize("page", [name for name, code in CODE.items() if code])
def test_page(page):
    names = {"__name__": "__main__"}
    exec(compile(CODE[page], page, "exec"), names)
    assert any(hasattr(value, "n_features_in_") for value in names.values())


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
    errors = re.findall(r"held-out RMSE ([\d.]+)", capsys.readouterr().out)
    assert [50 < float(error) < 62 for error in errors] == [True] * 4
