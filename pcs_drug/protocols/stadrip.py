"""The staDRIP protocol (Li, Tang, Wang, Kocher and Yu 2020) as a Study."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pcs_drug.data.dataset import Dataset
from pcs_drug.decisions import Decision
from pcs_drug.engine.estimators import when_perturbed
from pcs_drug.grid.axes import bootstrap, splits, views, vset
from pcs_drug.grid.defaults import credited
from pcs_drug.grid.pc_index import AS_THE_AUTHORS_DID, PcIndex
from pcs_drug.grid.product import Axis, with_signature
from pcs_drug.metrics import stadrip_pair_score
from pcs_drug.models import ElasticNetCV, KernelRidge, LassoCV, LassoESCV, RandomForest
from pcs_drug.preprocessing import Impute, Log, Step, TopCorrelation, TopLasso, TopVariance
from pcs_drug.study import Study

SIGNATURE_MODELS = ("lasso_escv", "elastic_net", "random_forest")
GENES = 5000
SITES = 4000
_MODELS_WHY = (
    "Sparse linear models are easy to read, the elastic net copes with correlated features, kernel ridge allows "
    "smooth non-linear effects, and a forest allows switch-like ones."
)


def stadrip(data: Dataset, *, n_boot: int = 100, as_published: bool = False, **study_options: Any) -> Study:
    """Return staDRIP's five models on each omics table, with the intersection of three of them as the signature.

    Parameters
    ----------
    data
        The dataset. A ``split`` column in its samples is used; otherwise it is split 50/25/25 within tissue.
    n_boot
        The number of bootstraps.
    as_published
        Do as the authors' code did, to reproduce the paper. Our defaults mend what is wrong there.
    **study_options
        Passed to `Study`. An axis given here replaces the protocol's.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> study = pcs.stadrip(pcs.datasets.simulate(), n_boot=20, views="protein").select(drugs="MarkerDrug1")
    >>> study.scores()["model"].tolist()
    ['lasso', 'lasso_escv', 'elastic_net', 'kernel_ridge', 'random_forest']
    """
    protocol = _as_published(data, n_boot) if as_published else _mended(data, n_boot)
    options = protocol | study_options
    if options["models"] is not None and not hasattr(options["models"], "signature"):
        options["models"] = with_signature(options["models"], SIGNATURE_MODELS)
    return Study(data, **options)


def stadrip_models(as_published: bool = False) -> dict[str, Any]:
    """Return the protocol's five models by label, for a grid that adds others.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> models = pcs.protocols.stadrip_models() | {"ridge": pcs.models.RidgeCV()}
    """
    # These sizes grow trees like ranger's node sizes 3 and 5, which count a row as often as it was drawn.
    forest = when_perturbed(
        RandomForest(500, max_features=1 / 3, min_samples_split=(3, 4)),
        RandomForest(100, max_features="sqrt", min_samples_split=4),
    )
    # The authors' saved scores come from penalties all over this grid, but their saved stabilities from its top.
    grid = np.arange(101) * 0.002
    escv = when_perturbed(LassoESCV(alphas=grid), LassoESCV(alphas=grid, centre=False)) if as_published else LassoESCV()
    net = when_perturbed(ElasticNetCV(), ElasticNetCV(alphas=20)) if as_published else ElasticNetCV()
    return {
        "lasso": LassoCV(),
        "lasso_escv": escv,
        "elastic_net": net,
        "kernel_ridge": KernelRidge(),
        "random_forest": forest,
    }


def stadrip_pipelines(data: Dataset, *, genes: int = GENES, sites: int = SITES) -> Any:
    """Return the paper's alternative preprocessing pipelines as one Vset.

    Each keeps ``genes`` features of a table, or ``sites`` if its name holds "meth": by variance, twice as many by
    variance, by correlation with the response, by the lasso, or by variance before the log instead of after it.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> len(pcs.protocols.stadrip_pipelines(pcs.datasets.simulate(), genes=100))
    5
    """
    choices = {
        "variance": _pipeline(data, TopVariance, genes, sites),
        "variance, twice as many": _pipeline(data, TopVariance, 2 * genes, 2 * sites),
        "correlation": _pipeline(data, TopCorrelation, genes, sites),
        "lasso": _pipeline(data, TopLasso, genes, sites),
        "variance before log": _pipeline(data, TopVariance, genes, sites, log_first=False),
    }
    return vset("preprocessing", choices, "How many features to keep, and by what rule, is arbitrary.", by="paper")


def _mended(data: Dataset, n_boot: int) -> dict[str, Any]:
    why = "Raw counts are skewed, so they are logged before their variance decides which features are kept."
    return {
        "preprocessing": vset("preprocessing", {"variance": _pipeline(data, TopVariance)}, why, by="default"),
        "models": vset("model", stadrip_models(), _MODELS_WHY, by="paper"),
        "perturbations": credited(bootstrap(n_boot), "paper"),
    }


def _as_published(data: Dataset, n_boot: int) -> dict[str, Any]:
    why = AS_THE_AUTHORS_DID
    choice = "Copies of a bootstrapped line may fall in different folds."
    folds = Decision("modelling", "inner folds", choice, ("Copies share a fold.",), why, "paper")
    choice = "Penalties run from 0 to 0.2, and resampled fits are not centred."
    escv = Decision("modelling", "ESCV", choice, ("Centred fits; penalties from the data.",), why, "paper")
    bootstraps = Axis.of("perturbation", bootstrap(n_boot, copies_together=False))
    pipeline = _pipeline(data, TopVariance, log_first=False)
    return {
        "splits": None if "split" in data.samples else credited(splits(min_tissue=8, why=why), "paper"),
        "views": credited(views(data, common_lines=True, why="Views are compared on the same lines."), "paper"),
        "preprocessing": vset("preprocessing", {"variance before log": pipeline}, why, by="paper"),
        "models": vset("model", stadrip_models(as_published=True), _MODELS_WHY, by="paper", decisions=[escv]),
        "perturbations": bootstraps.declaring(by="paper", decisions=(folds,)).vset,
        "pc_index": PcIndex(stadrip_pair_score, weigh_by_model=True),
    }


def _pipeline(
    data: Dataset, rule: Callable[[int], Step], genes: int = GENES, sites: int = SITES, log_first: bool = True
) -> dict[str, list[Step]]:
    filters = {table: rule(sites if "meth" in table.lower() else genes) for table in data.omics}
    return {
        table: [Impute(), *([Log("counts"), keep] if log_first else [keep, Log("counts")])]
        for table, keep in filters.items()
    }
