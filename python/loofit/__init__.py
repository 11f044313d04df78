"""Regression that tunes itself, fast, and reports its error honestly."""

from loofit import plot
from loofit._core import instruction_set
from loofit._glm.cox import CoxLOO
from loofit._glm.huber import HuberLOO
from loofit._glm.logistic import LogisticLOO
from loofit._glm.poisson import PoissonLOO
from loofit._kernel.classifier import KernelEnsembleClassifier
from loofit._kernel.ensemble import KernelEnsembleRegressor
from loofit._kernel.single import KernelRegressor
from loofit._linear.estimators import ElasticNetLOO, LassoLOO
from loofit._linear.functions import enet_path, loo_residuals
from loofit._linear.results import ElasticNetPath, LooCurve
from loofit._refits.assess import Assessment, assess
from loofit._refits.stability import stability

__version__ = "0.2.0"

__all__ = [
    "Assessment",
    "CoxLOO",
    "ElasticNetLOO",
    "ElasticNetPath",
    "HuberLOO",
    "KernelEnsembleClassifier",
    "KernelEnsembleRegressor",
    "KernelRegressor",
    "LassoLOO",
    "LogisticLOO",
    "LooCurve",
    "PoissonLOO",
    "assess",
    "enet_path",
    "instruction_set",
    "loo_residuals",
    "plot",
    "stability",
]
