"""A simulated one-compound job whose truth is known: a compound on some lines, and a reference screen on all."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pcs_drug.data.dataset import Dataset
from pcs_drug.datasets.simulate import numbered, with_gaps
from pcs_drug.errors import whole_number

_COMPOUND = "NewCompound"
_TISSUE_SHARES = np.array([0.2, 0.16, 0.15, 0.14, 0.13, 0.12, 0.07, 0.03])
_TISSUES = np.array([f"tissue_{letter}" for letter in "ABCDEFGH"])
#: The tissues that are sensitive through the compound's marker, to every drug, and to the compound for another reason.
_THROUGH_MARKER, _TO_EVERYTHING, _TO_COMPOUND = 1, 2, 4
#: The compound belongs to the first class.
_CLASSES = ("Alpha", "Beta", "Gamma", "Delta", "Epsilon", "Zeta", "Eta", "Theta")
_DRUGS_A_CLASS = 5
_N_MUTATIONS = 30
_MODULE_SIZE = 10


class SimulatedCompound(NamedTuple):
    """What `simulate_compound` gives.

    Attributes
    ----------
    data
        The compound, on the lines that it was tried on.
    reference
        Forty other drugs, on all lines.
    drug_info
        Their ``target`` and ``pathway``, as from `read_drugs`.
    markers
        The compound's planted markers: ``drug``, ``view``, ``feature`` and ``direction``.
    untested
        The response that the compound would show on each of the other lines.
    """

    data: Dataset
    reference: Dataset
    drug_info: pd.DataFrame
    markers: pd.DataFrame
    untested: pd.Series


def simulate_compound(
    n_lines: int = 200, n_reference_lines: int = 600, n_genes: int = 400, *, seed: int = 0
) -> SimulatedCompound:
    """Simulate one compound on part of a panel of cell lines, and a reference screen on all of it.

    The tables are ``expression``, on a log scale, and ``mutations``. The reference (AUC) has eight classes of five
    drugs, and each class follows the expression of its target and a mutation. Every drug also follows the line's
    general sensitivity. ``NewCompound`` (ln IC50) acts like ``AlphaDrug1`` to ``AlphaDrug5``, and another gene goes
    with its expression marker without having any effect. Three tissues are sensitive to it:

    ``tissue_B``
        because the marker is high there;
    ``tissue_C``
        because it is sensitive to every drug;
    ``tissue_E``
        for a reason that no table shows.

    Parameters
    ----------
    n_lines, n_reference_lines, n_genes
        The numbers of lines that the compound was tried on, of all lines, and of genes.
    seed
        The same arguments give the same data.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> job = pcs.datasets.simulate_compound()
    >>> job.data.response.shape, job.reference.response.shape
    ((200, 1), (600, 40))
    >>> job.markers[["view", "direction"]]
             view  direction
    0  expression  sensitive
    1   mutations  sensitive
    """
    whole_number("n_lines", n_lines, 20)
    whole_number("n_reference_lines", n_reference_lines, n_lines)
    whole_number("n_genes", n_genes, 2 * _N_MUTATIONS)
    whole_number("seed", seed, 0)
    rng = np.random.default_rng([seed, 3])
    lines = pd.Index(numbered("SIM", n_reference_lines), name="cell_line")
    tissue = rng.choice(len(_TISSUES), len(lines), p=_TISSUE_SHARES)
    genes = rng.permutation(numbered("GENE", n_genes))  # the targets, the rival, and then the mutated genes
    targets = genes[: len(_CLASSES)]
    mutated = [f"{gene}_mut" for gene in genes[-_N_MUTATIONS:]]
    levels = _draw_expression(tissue, n_genes, rng)
    events = rng.random((len(lines), _N_MUTATIONS)) < np.geomspace(0.15, 0.03, _N_MUTATIONS)

    general = rng.normal(size=len(lines)) + 1.8 * (tissue == _TO_EVERYTHING)
    unexplained = rng.normal(size=(len(lines), len(_CLASSES)))
    dependence = 0.7 * levels[:, : len(_CLASSES)] + 1.3 * events[:, : len(_CLASSES)] + 0.5 * unexplained
    by_class = dependence.repeat(_DRUGS_A_CLASS, axis=1)
    potency = rng.uniform(0.6, 1, by_class.shape[1])
    others = potency * by_class + 0.6 * general[:, None] + 0.7 * rng.normal(size=by_class.shape)
    compound = dependence[:, 0] + 0.6 * general + 1.2 * (tissue == _TO_COMPOUND) + 0.6 * rng.normal(size=len(lines))

    omics = {
        "expression": pd.DataFrame(rng.uniform(4, 8, n_genes) + levels, lines, genes).sort_index(axis=1).round(2),
        "mutations": pd.DataFrame(events, lines, mutated, dtype=float).sort_index(axis=1),
    }
    samples = pd.DataFrame({"tissue": _TISSUES[tissue]}, lines)
    drug_info = _describe(targets)
    auc = pd.DataFrame(with_gaps(1 / (1 + np.exp(0.4 * others - 1)), 0.05, rng), lines, drug_info.index).round(3)
    ln_ic50 = pd.Series(2 - compound, lines, name=_COMPOUND).round(2)
    tried = rng.permutation(len(lines)) < n_lines
    markers = {"drug": _COMPOUND, "view": list(omics), "feature": [targets[0], mutated[0]], "direction": "sensitive"}
    return SimulatedCompound(
        Dataset(omics, ln_ic50[tried], samples, measure="ln IC50"),
        Dataset(omics, auc, samples, measure="AUC"),
        drug_info,
        pd.DataFrame(markers),
        ln_ic50[~tried],
    )


def _draw_expression(tissue: np.ndarray, n_genes: int, rng: np.random.Generator) -> np.ndarray:
    """Return (lines, genes) levels of variance near one: the classes' targets, the first one's rival, and modules."""
    levels = rng.normal(size=(len(tissue), n_genes))
    rival = len(_CLASSES)
    levels[:, 0] += 2.4 * (tissue == _THROUGH_MARKER)
    levels[:, rival] = 0.8 * levels[:, 0] + 0.6 * levels[:, rival]
    module = np.arange(n_genes - rival - 1) // _MODULE_SIZE
    activity = rng.normal(size=(len(tissue), module.max() + 1))
    by_tissue = rng.normal(size=(len(_TISSUES), len(module)))
    levels[:, rival + 1 :] = 0.7 * levels[:, rival + 1 :] + 0.6 * activity[:, module] + 0.4 * by_tissue[tissue]
    return levels


def _describe(targets: np.ndarray) -> pd.DataFrame:
    rows = {
        f"{name}Drug{number}": (str(target), f"{name} signalling")
        for name, target in zip(_CLASSES, targets, strict=True)
        for number in range(1, _DRUGS_A_CLASS + 1)
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["target", "pathway"])
