"""What people use instead: a correlation scan, and ipss. Neither shares any code with the package."""

import numpy as np
import pandas as pd
from scipy.special import stdtr
from scipy.stats import false_discovery_control

TOP, _SAME_SIGNAL = 10, 0.5


def within(values: pd.DataFrame, tissue: pd.Series) -> pd.DataFrame:
    """Take away each tissue's means."""
    return values - values.groupby(tissue).transform("mean")


def correlations(X: pd.DataFrame, Y: pd.DataFrame, tissue: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return (drugs, features) correlations within tissues, each drug on its own lines, and the degrees of freedom."""
    x = within(X, tissue).fillna(0).to_numpy(float)
    y, present = within(Y.loc[X.index], tissue).fillna(0).to_numpy(float).T, Y.loc[X.index].notna().to_numpy(float).T
    squares, freedom = present @ x**2, present.sum(axis=1, keepdims=True) - 1
    for lines in X.groupby(tissue).indices.values():
        n = present[:, lines].sum(axis=1, keepdims=True)
        squares -= (present[:, lines] @ x[lines]) ** 2 / n.clip(min=1)
        freedom -= n > 0
    scale = np.sqrt(np.where(squares > 1e-9, squares, np.inf) * (y**2).sum(axis=1, keepdims=True).clip(min=1e-30))
    return (y @ x / scale).clip(-0.999999, 0.999999), freedom.clip(min=1)


def scan(X: pd.DataFrame, Y: pd.DataFrame, tissue: pd.Series) -> pd.DataFrame:
    """Test every pair by t-test. ``q_value`` is Benjamini and Hochberg's for the drug, and ``q_study`` for all."""
    r, freedom = correlations(X, Y, tissue)
    p = 2 * stdtr(freedom, -np.abs(r) * np.sqrt(freedom / (1 - r * r)))
    columns = {"correlation": r, "p_value": p, "rank": (-np.abs(r)).argsort(axis=1).argsort(axis=1) + 1}
    columns |= {"q_value": false_discovery_control(p, axis=1), "q_study": false_discovery_control(p, axis=None)}
    pairs = pd.MultiIndex.from_product([Y.columns, X.columns], names=["drug", "feature"])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, pairs).reset_index()


def distinct(ranked: pd.DataFrame, X: pd.DataFrame, tissue: pd.Series) -> pd.DataFrame:
    """Drop each feature that repeats a stronger one of its drug, as a careful user of the scan would."""
    x, kept = within(X, tissue), []
    for _, rows in ranked[ranked["rank"] <= 10 * TOP].groupby("drug"):
        with np.errstate(invalid="ignore"):
            close, own = np.abs(np.corrcoef(x[rows["feature"]].to_numpy().T)) >= _SAME_SIGNAL, []
        for n in range(len(rows)):
            own += [] if close[n, own].any() else [n]
        kept += rows.index[own[:TOP]].tolist()
    return ranked[ranked.index.isin(kept)]


def ipss(X: pd.DataFrame, y: pd.Series, tissue: pd.Series, seed: int) -> pd.DataFrame:
    """Run ipss at its defaults on one drug, with the tissues' means taken from both sides."""
    from ipss import ipss as select  # only this comparison needs it installed

    y = y.reindex(X.index).dropna()
    X, y = within(X.loc[y.index], tissue).fillna(0), within(y.to_frame(), tissue).iloc[:, 0]
    X = X.loc[:, X.std() > 0]
    np.random.seed(seed)  # noqa: NPY002  ipss draws from the global generator
    result = select(X.to_numpy(), y.to_numpy())
    table = pd.DataFrame({"q_value": result["q_values"], "efp": result["efp_scores"]})
    table = table.assign(drug=y.name, feature=X.columns[table.index], correlation=X.corrwith(y).to_numpy()[table.index])
    return table.assign(rank=table["efp"].rank(method="first"))
