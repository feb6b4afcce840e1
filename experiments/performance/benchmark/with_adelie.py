"""The linear job in adelie. Like scikit-learn, it gets data that is standardised once."""

import adelie
import numpy as np

_SEED = 0


def _fit(X, y, l1_ratio):
    sd = X.std(axis=0)
    X = np.asfortranarray((X - X.mean(axis=0)) / np.where(sd > 0, sd, 1))
    glm, options = adelie.glm.gaussian((y - y.mean()) / y.std()), {"alpha": l1_ratio, "progress_bar": False}
    result = adelie.cv_grpnet(X, glm, min_ratio=0.01, seed=_SEED, **options)
    result.fit(X, glm, **options)
    return result


def linear(inputs):
    # adelie cuts a seeded shuffle of the rows into folds. In this order of the rows, those are everyone's folds.
    n = len(inputs["fold"])
    shuffle = np.random.RandomState(_SEED).choice(n, n, replace=False)
    rows = np.argsort(inputs["fold"])[np.argsort(shuffle)]
    X = inputs["X"][rows]
    fits = [(_fit(X, y[rows], float(inputs["l1_ratio"])), y.std()) for y in inputs["Y"].T]
    return lambda: {
        "penalties": [fit.lmdas * sd for fit, sd in fits],
        "errors": [(2 * fit.avg_losses + 1) * sd**2 for fit, sd in fits],  # its loss is (MSE - mean of y²) / 2
        "chosen": [fit.lmdas[fit.best_idx] * sd for fit, sd in fits],
    }
