"""A user's module, whose model reads a file."""

from pathlib import Path

from sklearn.linear_model import Ridge


class Shrunken:
    def fit(self, X, y):
        self.ridge = Ridge(float(Path("penalty.txt").read_text())).fit(X, y)
        self.coef_ = self.ridge.coef_
        return self

    def predict(self, X):
        return self.ridge.predict(X)
