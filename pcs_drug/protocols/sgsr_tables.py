"""The tables of the SGSR paper's assessment, from predictions and weights."""

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu, wilcoxon

from pcs_drug.metrics import r2, wrmse

#: Scores are compared to this many decimals, so that SGSR without a set ties with the lasso that it then is.
_DECIMALS = 5


def pooled_scores(predictions: pd.DataFrame, observed: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Score the concatenated folds. A model that lacks a prediction for an ``observed`` line gets NaN."""
    responses = {drug: rows.set_index("cell_line")["observed"] for drug, rows in observed.groupby("drug")}
    table = []
    for labels, rows in predictions.groupby(["drug", *by], sort=False):
        y = responses[labels[0]]
        predicted = rows.set_index("cell_line")["prediction"].reindex(y.index)
        table.append((*labels, r2(y, predicted), wrmse(y, predicted)))
    return pd.DataFrame(table, columns=["drug", *by, "r2", "wrmse"])


def paired_scores(scores: pd.DataFrame, comparisons: pd.DataFrame) -> pd.DataFrame:
    """Put each model's scores beside its benchmark's. ``comparisons`` has ``model``, ``benchmark`` and ``rival``."""
    long = scores.melt(["drug", "model"], ["wrmse", "r2"], "metric", "score")
    rivals = long.rename(columns={"model": "rival", "score": "benchmark_score"})
    pairs = comparisons.merge(long, on="model").merge(rivals, on=["rival", "drug", "metric"]).drop(columns="rival")
    return pairs.assign(gain=_sign(pairs["metric"]) * (pairs["score"] - pairs["benchmark_score"]))


def rank_tests(pairs: pd.DataFrame) -> pd.DataFrame:
    """Test, across drugs and one-sidedly, whether each model beats its benchmark."""
    keys = ["benchmark", "model", "metric"]
    table = []
    for labels, rows in pairs.dropna().groupby(keys, sort=False):
        gain = rows["gain"].round(_DECIMALS)
        ours, theirs = ((_sign(rows["metric"]) * rows[name]).round(_DECIMALS) for name in ("score", "benchmark_score"))
        p_rank_sum = mannwhitneyu(ours, theirs, alternative="greater").pvalue
        p_signed_rank = wilcoxon(gain[gain != 0], alternative="greater").pvalue if gain.any() else 1.0
        table.append((*labels, rows["gain"].mean(), (gain > 0).mean(), (gain == 0).mean(), p_rank_sum, p_signed_rank))
    return pd.DataFrame(table, columns=[*keys, "gain", "win_rate", "tie_rate", "p_rank_sum", "p_signed_rank"])


def null_tests(scores: pd.DataFrame, nulls: pd.DataFrame) -> pd.DataFrame:
    """Place each drug's scores among those of its null models.

    Parameters
    ----------
    scores, nulls
        From `SGSRAssessment.scores` and `SGSRAssessment.null_scores`.

    Returns
    -------
    DataFrame
        For each drug, model, null and metric: the model's ``score``, the nulls' mean, and the ``p_value``, which is
        the share of the nulls and the model together that do at least as well as the model.

    Examples
    --------
    >>> import pandas as pd
    >>> import pcs_drug as pcs
    >>> scores = pd.DataFrame({"drug": ["d"], "model": "sgsr_kegg", "r2": 0.3, "wrmse": 1.0})
    >>> nulls = scores.loc[[0, 0, 0]].assign(null="random_genes", r2=[0.1, 0.2, 0.4], wrmse=1.1)
    >>> pcs.protocols.null_tests(scores, nulls).set_index("metric")["p_value"].to_dict()
    {'wrmse': 0.25, 'r2': 0.5}
    """
    keys = ["drug", "model"]
    metrics = ["wrmse", "r2"]
    draws = nulls.melt([*keys, "null"], metrics, "metric", "null_score")
    draws = draws.merge(scores.melt(keys, metrics, "metric", "score"), on=[*keys, "metric"]).dropna()
    draws["as_good"] = (_sign(draws["metric"]) * (draws["null_score"] - draws["score"])).round(_DECIMALS) >= 0
    groups = draws.groupby([*keys, "null", "metric"], sort=False)
    table = groups.agg(score=("score", "first"), null_mean=("null_score", "mean"))
    return table.assign(p_value=(groups["as_good"].sum() + 1) / (groups.size() + 1)).reset_index()


def ranked_genes(weights: pd.DataFrame, stability: pd.DataFrame, n_folds: int) -> pd.DataFrame:
    """Rank SGSR's features by their mean weight over the folds, beside their rank by the elastic net's stability."""
    keys = ["drug", "feature"]
    genes = weights.groupby(keys).agg(weight=("weight", "sum"), folds=("weight", "size"), in_set=("in_set", "any"))
    genes["weight"] /= n_folds
    genes.insert(0, "rank", genes["weight"].abs().groupby("drug").rank(method="min", ascending=False).astype(int))
    score = stability.groupby(keys)["score"].mean()
    genes["elastic_net_score"] = score
    genes["elastic_net_rank"] = score.groupby("drug").rank(ascending=False)
    return genes.reset_index().sort_values(["drug", "rank"], kind="stable", ignore_index=True)


def _sign(metric: pd.Series) -> np.ndarray:
    return np.where(metric == "wrmse", -1, 1)
