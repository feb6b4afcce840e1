"""The SGSR paper's assessment: nested cross-validation against other linear models, and against two null models."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from pcs_drug.analysis import held_out, stability
from pcs_drug.data.dataset import Dataset
from pcs_drug.data.gene_sets import GeneSets, match_sets
from pcs_drug.errors import InputError, whole_number
from pcs_drug.grid.axes import bootstrap, kfold, vset
from pcs_drug.grid.grid import Grid
from pcs_drug.models import SGSR, ElasticNetCV, LassoCV, RidgeCV
from pcs_drug.preprocessing import DropIncomplete, MinVariance
from pcs_drug.protocols import sgsr_tables as tables
from pcs_drug.protocols.sgsr_nulls import RandomGenes, shuffled_database
from pcs_drug.study import Study

N_FOLDS = 5


class SGSRAssessment:
    """The SGSR paper's assessment of one omics table. Nothing runs until a table is asked for, and a store resumes.

    Each outer fold of five drops the features that have a gap or a variance below 0.02 in its training lines, and
    tunes every model on those lines alone. The lasso, the elastic nets and SGSR share their inner folds.

    Parameters
    ----------
    data
        The dataset.
    databases
        Gene sets by the name of their database, as in ``{"kegg": read_gmt("kegg.gmt")}``.
    view
        The omics table, if the dataset has several.
    as_published
        Assess the paper's algorithm instead of ours.
    max_rounds
        The most sets that SGSR accepts.
    seed, **study_options
        As in `Study`: ``store``, ``n_jobs`` and ``progress``.

    Attributes
    ----------
    study : Study
        The nested cross-validation of ``lasso``, ``ridge`` and, for each database, ``sgsr_<name>``. Our SGSR may
        start from an elastic net, so ``no_sets``, which stops there, shows what the sets themselves add.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> gene_sets = {"toy": pcs.datasets.simulated_gene_sets(n_drugs=1)}
    >>> assessment = pcs.protocols.SGSRAssessment(pcs.datasets.simulate(n_drugs=1), gene_sets, view="rna")
    >>> assessment.scores()["model"].tolist()
    ['lasso', 'ridge', 'no_sets', 'sgsr_toy', 'elastic_net_toy']
    """

    def __init__(
        self,
        data: Dataset,
        databases: Mapping[str, GeneSets],
        *,
        view: str | None = None,
        as_published: bool = False,
        max_rounds: int | None = None,
        seed: int = 0,
        **study_options: Any,
    ) -> None:
        self._view = _one_table(data, view)
        self._seed = seed
        _check_databases(databases, data, self._view)
        self._databases = dict(databases)
        self._sgsr = partial(SGSR.as_published if as_published else SGSR, max_rounds=max_rounds, random_state=seed)
        self._study = partial(
            Study,
            data,
            views=self._view,
            splits=kfold(N_FOLDS, test=0, min_tissue=1, why="Nested cross-validation predicts every line once."),
            preprocessing=vset("preprocessing", {"filtered": [DropIncomplete(), MinVariance(0.02)]}, by="paper"),
            seed=seed,
            **study_options,
        )
        models = {"lasso": LassoCV(random_state=seed), "ridge": RidgeCV()}
        if not as_published:
            models["no_sets"] = self._sgsr(next(iter(databases.values())), max_rounds=0)
        self.study = self._study(models=models | {f"sgsr_{name}": self._sgsr(sets) for name, sets in databases.items()})

    def scores(self) -> pd.DataFrame:
        """Return each drug's and model's ``r2`` and ``wrmse`` over the concatenated folds, and its mean size.

        ``elastic_net_<name>`` is held, in each fold, to the number of features that ``sgsr_<name>`` has there.
        """
        fits = self._fits(self.study)
        matched = fits[fits["model"].str.startswith("sgsr_")]
        sizes = matched["n_features"]
        matched = matched.assign(model="elastic_net_" + matched["model"].str.removeprefix("sgsr_"))
        nets = {f"{size} features": ElasticNetCV(max_features=size, random_state=self._seed) for size in sizes.tolist()}
        matched = self._predict(matched.assign(label=sizes.astype(str) + " features"), nets)
        scores = self._pooled(pd.concat([self.study.predictions(), matched]), ["model"])
        means = fits.groupby(["drug", "model"])[["n_features", "n_sets"]].mean()
        return scores.join(means, on=["drug", "model"])

    def pairs(self) -> pd.DataFrame:
        """Return each model's ``score`` for each drug and ``metric``, beside a ``benchmark``'s, and its ``gain``.

        The benchmarks are the matched ``elastic_net``, ``lasso``, ``ridge`` and, for our SGSR, ``no_sets``. A positive
        gain is an improvement.
        """
        models = list(self.study.grid.axes.model.choices)
        rows = [(f"sgsr_{name}", "elastic_net", f"elastic_net_{name}") for name in self._databases]
        rivals = [model for model in models if not model.startswith("sgsr_")]
        rows += [(model, rival, rival) for rival in rivals for model in models if model != rival]
        return tables.paired_scores(self.scores(), pd.DataFrame(rows, columns=["model", "benchmark", "rival"]))

    def tests(self) -> pd.DataFrame:
        """Return the paper's Table 1, for both metrics: the shares of drugs won and tied, and one-sided Wilcoxon tests.

        ``p_rank_sum`` is the paper's test. ``p_signed_rank`` pairs the models by drug, and so has more power.
        """
        return tables.rank_tests(self.pairs())

    def null_scores(self, database: str, n: int = 50, *, drugs: str | Iterable[str] | None = None) -> pd.DataFrame:
        """Return the scores of ``n`` draws of each ``null`` model of the paper's Figure 5.

        ``random_genes`` adds to SGSR's start as many random features as its sets hold in that fold. ``shuffled_sets``
        is SGSR on sets of the same sizes and overlaps, whose genes were relabelled at random.
        """
        whole_number("n", n)
        study = self._select(database, drugs)
        fits = self._fits(study)[["drug", "split", "model", "set_features"]]
        fits = fits.merge(pd.DataFrame({"draw": range(1, n + 1)}), how="cross")
        predictions = pd.concat([self._random_genes(fits, database), self._shuffled_sets(fits, database)])
        return self._pooled(predictions, ["model", "null", "draw"], study.drugs)

    def gene_ranks(self, database: str, n_boot: int = 20, *, drugs: str | Iterable[str] | None = None) -> pd.DataFrame:
        """Return the paper's Table 2: SGSR's features, with their ranks in a bootstrapped elastic net.

        ``weight`` is the mean coefficient per SD, ``folds`` counts the folds that use the feature, and ``in_set`` says
        whether a chosen set brought it in. The elastic net's score is a selection frequency over ``n_boot`` bootstraps
        of each fold; tied features get their mean rank.
        """
        whole_number("n_boot", n_boot)
        study = self._select(database, drugs)
        sets = match_sets(self._databases[database], study.data.symbols(self._view))
        features = dict(zip(sets.names, (study.grid.features(self._view)[c] for c in sets.columns), strict=True))
        fits = self._fits(study)
        brought_in = {(f.drug, f.split, key) for f in fits.itertuples() for name in f.sets for key in features[name]}
        weights = study.importances()
        weights["in_set"] = [key in brought_in for key in weights[["drug", "split", "feature"]].itertuples(index=False)]
        nets = self._grid(models={"elastic_net": ElasticNetCV()}, perturbations=bootstrap(n_boot)).narrowed(study.drugs)
        return tables.ranked_genes(weights, stability.stability_table(nets, stability.stability(nets)), N_FOLDS)

    def _random_genes(self, fits: pd.DataFrame, database: str) -> pd.DataFrame:
        sets = self._databases[database]
        null = partial(RandomGenes, set_penalty=self._sgsr(sets).set_penalty, n_sets=len(sets), random_state=self._seed)
        # Without a gene to add, all draws are one fit.
        draws = [(fit.set_features, fit.draw if fit.set_features else 0) for fit in fits.itertuples()]
        labels = [f"{count} random genes {draw}" for count, draw in draws]
        models = {label: null(count, draw) for label, (count, draw) in zip(labels, draws, strict=True)}
        return self._predict(fits.assign(null="random_genes", label=labels), models)

    def _shuffled_sets(self, fits: pd.DataFrame, database: str) -> pd.DataFrame:
        measured = {gene for genes in self.study.data.symbols(self._view) for gene in genes}
        label = f"shuffled {database} "
        models = {
            f"{label}{draw}": self._sgsr(shuffled_database(self._databases[database], measured, self._seed, draw))
            for draw in fits["draw"].unique().tolist()
        }
        return self._predict(fits.assign(null="shuffled_sets", label=label + fits["draw"].astype(str)), models)

    def _predict(self, fits: pd.DataFrame, models: Mapping[str, BaseEstimator]) -> pd.DataFrame:
        """Fit the model that ``label`` names for each row's drug and split, and join its predictions to the row."""
        whole = self._grid(models=models)
        found = []
        for split, rows in fits.groupby("split"):
            grid = whole.narrowed(set(rows["drug"]), split=[split], model=set(rows["label"]))
            grid = grid.keeping([(row.drug, self._view, row.label) for row in rows.itertuples()])
            found.append(held_out.predictions_table(grid, held_out.validation(grid)))
        return fits.merge(pd.concat(found).rename(columns={"model": "label"}), on=["drug", "split", "label"])

    def _grid(self, **axes: Any) -> Grid:
        """Return a grid with other models on the study's store, even if that is in memory."""
        return replace(self._study(**axes).grid, store=self.study.grid.store)

    def _pooled(self, predictions: pd.DataFrame, by: list[str], drugs: Iterable[str] | None = None) -> pd.DataFrame:
        return tables.pooled_scores(predictions, self.study.select(drugs=drugs, models="lasso").predictions(), by)

    def _select(self, database: str, drugs: str | Iterable[str] | None) -> Study:
        if database not in self._databases:
            raise InputError(f"There is no database {database!r}; choose among {list(self._databases)}.")
        return self.study.select(drugs=drugs, models=f"sgsr_{database}")

    @staticmethod
    def _fits(study: Study) -> pd.DataFrame:
        fits = study.summaries()
        sets = [summary.get("sets", []) for summary in fits["summary"]]
        counts = [summary.get("set_features", 0) for summary in fits["summary"]]
        return fits.assign(sets=sets, n_sets=list(map(len, sets)), set_features=counts)


def _one_table(data: Dataset, view: str | None) -> str:
    if not isinstance(data, Dataset):
        raise InputError(f"The assessment takes a pcs_drug.Dataset, not {type(data).__name__}.")
    names = list(data.omics)
    if view not in names and (view is not None or len(names) > 1):
        raise InputError(f"The assessment takes one omics table: set view to one of {names}, not {view!r}.")
    return view or names[0]


def _check_databases(databases: Mapping[str, GeneSets], data: Dataset, view: str) -> None:
    """Fail now, rather than once in every task."""
    if not (isinstance(databases, Mapping) and databases and all(isinstance(s, Mapping) for s in databases.values())):
        raise InputError('databases must give each database a name, as in {"kegg": read_gmt("kegg.gmt")}.')
    for gene_sets in databases.values():
        match_sets(gene_sets, data.symbols(view))
