import matplotlib
import pytest

from loofit import ElasticNetLOO, KernelEnsembleRegressor, KernelRegressor, LassoLOO

matplotlib.use("Agg")


@pytest.fixture(params=[ElasticNetLOO, LassoLOO, KernelEnsembleRegressor, KernelRegressor])
def estimator(request):
    """Each estimator class in turn."""
    return request.param
