import numpy as np
import pytest
from traps import all_traps

TRAPS = all_traps()


@pytest.mark.parametrize("name", TRAPS)
def test_trap(name):
    measured, most = TRAPS[name](np.random.default_rng(0))
    assert measured <= most
