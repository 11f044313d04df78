import fuzz
import pytest


@pytest.mark.parametrize("first", [0, 300])
def test_odd_calls_end_well(first):
    outcomes = [fuzz.call(seed) for seed in range(first, first + 300)]
    assert outcomes.count("fitted") > 150
