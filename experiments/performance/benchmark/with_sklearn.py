"""The jobs in scikit-learn. It does not standardise within folds, so it gets data that is standardised once."""

import warnings

from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNetCV
from sklearn.model_selection import PredefinedSplit
from sklearn.preprocessing import scale

warnings.simplefilter("ignore", ConvergenceWarning)  # at the dense end of the path, which is not chosen


def fit_net(X, y, fold, l1_ratio, weight=None):
    """With a response of unit variance, the objective is glmnet's."""
    model = ElasticNetCV(l1_ratio=l1_ratio, eps=0.01, cv=PredefinedSplit(fold))
    return model.fit(scale(X), scale(y), sample_weight=weight)


def linear(inputs):
    fits = [(fit_net(inputs["X"], y, inputs["fold"], inputs["l1_ratio"]), y.std()) for y in inputs["Y"].T]
    return lambda: {
        "penalties": [fit.alphas_ * sd for fit, sd in fits],
        "errors": [fit.mse_path_.mean(axis=1) * sd**2 for fit, sd in fits],
        "chosen": [fit.alpha_ * sd for fit, sd in fits],
    }


def fit_forest(X, y, inputs):
    options = {"max_features": int(inputs["draws"]), "min_samples_split": int(inputs["min_split"])}
    return RandomForestRegressor(int(inputs["trees"]), random_state=0, **options).fit(X, y)


def forest(inputs):
    fits = [fit_forest(inputs["X"], y, inputs) for y in inputs["Y"].T]
    return lambda: {
        "fitted": [fit.predict(inputs["X"]) for fit in fits],
        "importance": [fit.feature_importances_ for fit in fits],
        "nodes": [sum(tree.tree_.node_count for tree in fit.estimators_) for fit in fits],
    }
