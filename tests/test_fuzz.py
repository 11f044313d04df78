import fuzz
import pytest


@pytest.mark.parametrize("first", [0, 300])
def test_odd_calls_end_well(first):
    outcomes = [fuzz.call(seed) for seed in range(first, first + 300)]
    assert outcomes.count("fitted") > 150


@pytest.mark.parametrize("seed", [1444, 3029, 3284, 4393, 4919, 4973])
def test_folds_without_a_solution_do_not_end_a_fit(seed):
    assert fuzz.call(seed) == "fitted"
