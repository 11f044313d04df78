"""The C++ folders depend on each other one way, and stay small."""

import re
from collections import Counter
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "cpp" / "src"
pytestmark = pytest.mark.skipif(not SOURCE.exists(), reason="needs the C++ sources")
FILES = sorted(SOURCE.rglob("*.?pp"))


def folder_of(file):
    return file.parent.relative_to(SOURCE).as_posix()


def includes():
    for file in FILES:
        for header in re.findall(r'#include "(?!loofit/)(.*)"', file.read_text("utf-8")):
            yield folder_of(file), folder_of(SOURCE / header), file.name


def test_no_folder_includes_from_one_above_it():
    page = (SOURCE.parents[1] / "docs" / "architecture.md").read_text("utf-8")
    layers = re.findall(r"^\| `cpp/src/([\w/]+)`", page, re.MULTILINE)
    assert sorted(layers) == sorted(set(map(folder_of, FILES)))
    assert [edge for edge in includes() if layers.index(edge[1]) < layers.index(edge[0])] == []


def test_tuning_sees_no_data_solver_or_loss():
    reached = {"tuning"}
    for _ in range(5):
        reached |= {used for user, used, _ in includes() if user in reached}
    assert "support" in reached
    assert not any(folder.startswith(("linear", "loss", "data", "kernel")) for folder in reached)


def test_no_folder_has_over_twenty_files():
    assert max(Counter(map(folder_of, FILES)).values()) <= 20
