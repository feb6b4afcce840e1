"""scikit-learn estimators, usable with or without a Study."""

from pcs_drug.models.forest import RandomForest
from pcs_drug.models.kernel_ridge import KernelRidge
from pcs_drug.models.linear import ElasticNetCV, LassoCV, LassoESCV
from pcs_drug.models.ridge import RidgeCV

__all__ = ["ElasticNetCV", "KernelRidge", "LassoCV", "LassoESCV", "RandomForest", "RidgeCV"]
