"""The installed C++ library, through the example project. `make test` sets LOOFIT_PREFIX."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import loofit
from bench import workloads

pytestmark = pytest.mark.skipif("LOOFIT_PREFIX" not in os.environ, reason="needs LOOFIT_PREFIX")
ROOT = Path(__file__).parents[1]
X, Y = workloads.smooth(150, 4)


def built(source, build):
    prefix = f"-DCMAKE_PREFIX_PATH={os.environ['LOOFIT_PREFIX']}"
    subprocess.run(["cmake", "-S", source, "-B", build, prefix], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    return build


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return built(ROOT / "examples" / "native", tmp_path_factory.mktemp("build")) / "fit_table"


def test_the_manuals_project(tmp_path):
    page = (ROOT / "docs" / "cpp.md").read_text("utf-8")
    for language, file in [("cmake", "CMakeLists.txt"), ("cpp", "main.cpp")]:
        (tmp_path / file).write_text(page.split(f"```{language}\n")[1].split("```")[0])
    output = subprocess.check_output(built(tmp_path, tmp_path / "build") / "app", text=True)
    assert list(map(float, output.split())) == pytest.approx([2, 2, 101], rel=0.01)


def output_of(*command, **environment):
    table = " ".join(map(repr, [*X.shape, *np.column_stack([X, Y]).ravel().tolist()]))
    text = subprocess.check_output(command, input=table, text=True, env=os.environ | environment)
    return {name: values for name, *values in map(str.split, text.splitlines())}


def assert_same_models_as_python(found, linear_tolerance, kernel_tolerance):
    net, ensemble = loofit.ElasticNetLOO().fit(X, Y), loofit.KernelEnsembleRegressor().fit(X, Y)
    classifier = loofit.LogisticLOO().fit(X, Y[0] < Y)
    for name, expected, tolerance in [
        ("penalties", [net.l1_, net.l2_], linear_tolerance),
        ("coef", net.coef_, linear_tolerance),
        ("loo_error", net.loo_error_, linear_tolerance),
        ("probabilities", classifier.predict_proba(X).ravel(), kernel_tolerance),
        ("validation_loss", ensemble.validation_loss_, kernel_tolerance),
        ("predictions", ensemble.predict(X), kernel_tolerance),
    ]:
        np.testing.assert_allclose(np.array(found[name], float), expected, rtol=0, atol=tolerance)


def test_the_example_gets_the_same_models(program):
    assert_same_models_as_python(output_of(program), 0, 0)


def test_the_instruction_set_can_be_capped(program):
    found = output_of(program, LOOFIT_INSTRUCTION_SET="baseline")
    assert found["instruction_set"] == ["baseline"]
    assert_same_models_as_python(found, 1e-10, 1e-4)


@pytest.mark.skipif(
    shutil.which("qemu-x86_64") is None or platform.machine() != "x86_64", reason="needs qemu"
)
@pytest.mark.parametrize(("processor", "expected"), [("Nehalem", "baseline"), ("Haswell", "avx2")])
def test_older_processors(program, processor, expected):
    found = output_of("qemu-x86_64", "-cpu", processor, program)
    assert found["instruction_set"] == [expected]
    assert_same_models_as_python(found, 1e-10, 1e-4)
