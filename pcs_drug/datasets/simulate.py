"""A simulated drug screen whose truth is known, for the demo, the examples and the tests."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pcs_drug.data.dataset import Dataset
from pcs_drug.errors import whole_number

_TISSUES = ["tissue_A", "tissue_B", "tissue_C", "tissue_D", "tissue_E", "tissue_rare"]
_DRUG_CYCLE = ["Marker", "Marker", "Marker", "Pathway", "Tissue", "Noise"]
_DIRECTIONS = {"sensitive": 1.0, "resistant": -1.0}
_LEAST = {"n_lines": 12, "n_drugs": 1, "n_genes": 10, "n_proteins": 4, "seed": 0}
_MODULE_SIZE = 10
_GENE_PROTEIN_CORRELATION = 0.7


def simulate(
    n_lines: int = 240, n_drugs: int = 6, n_genes: int = 400, n_proteins: int = 60, *, seed: int = 0
) -> Dataset:
    """Simulate a drug screen with two omics tables and planted markers.

    ``rna`` holds raw counts, and ``protein`` holds log ratios with 1% of them missing. Both have correlated modules
    and tissue effects. There are five tissues and a sixth of at most four lines, and a few pairs of lines share a
    patient. The response is like ActArea (0 to 8, higher is sensitive), with 3% missing. A drug's name says what
    drives it, and the drugs come in this order, repeating:

    ``MarkerDrug1`` to ``MarkerDrug3``
        A sensitising and a resisting marker in each table: see `planted_markers`.
    ``PathwayDrug1``
        Many weak genes: the set ``PLANTED_PATHWAY`` of `simulated_gene_sets`.
    ``TissueDrug1``
        The tissue alone. Genes and proteins that mark a tissue predict it, but are false findings.
    ``NoiseDrug1``
        Nothing.

    Parameters
    ----------
    n_lines, n_drugs, n_genes, n_proteins
        The size. Drugs share markers when there are too few features to go round.
    seed
        The same arguments give the same data.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> data = pcs.datasets.simulate(n_lines=60, n_drugs=2, n_genes=20)
    >>> data.drugs, data.omics["rna"].shape
    (('MarkerDrug1', 'MarkerDrug2'), (60, 20))
    """
    plan = _Plan.draw(n_lines, n_drugs, n_genes, n_proteins, seed)
    rng = np.random.default_rng([seed, 1])
    tissue, patient = _draw_lines(n_lines, rng)
    genes, proteins = (_draw_levels(roles, tissue, patient, rng) for roles in (plan.genes, plan.proteins))
    r = _GENE_PROTEIN_CORRELATION
    proteins[:, plan.proteins.markers] *= np.sqrt(1 - r**2)
    proteins[:, plan.proteins.markers] += r * genes[:, plan.genes.markers]
    effects = np.column_stack([_draw_effect(drug, plan, genes, proteins, tissue, rng) for drug in plan.drugs])
    response = np.clip(rng.uniform(3, 5, n_drugs) + 0.9 * effects, 0, 8)

    lines = pd.Index(numbered("SIM", n_lines), name="cell_line")
    omics = {
        "rna": pd.DataFrame(_as_counts(genes, plan.genes, rng), lines, plan.genes.names),
        "protein": pd.DataFrame(with_gaps(proteins, 0.01, rng), lines, plan.proteins.names),
    }
    samples = {"tissue": np.array(_TISSUES)[tissue], "group": numbered("PATIENT", n_lines)[patient]}
    return Dataset(
        omics,
        pd.DataFrame(with_gaps(response, 0.03, rng), lines, [drug.name for drug in plan.drugs]),
        pd.DataFrame(samples, lines),
        measure="ActArea",
    )


def planted_markers(
    n_lines: int = 240, n_drugs: int = 6, n_genes: int = 400, n_proteins: int = 60, *, seed: int = 0
) -> pd.DataFrame:
    """Return the strong markers that `simulate` plants when given the same arguments.

    The columns are ``drug``, ``view``, ``feature`` and ``direction``: ``"sensitive"`` if a high level goes with a
    strong response, else ``"resistant"``. The weak genes of the pathway are in `simulated_gene_sets` instead.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> pcs.datasets.planted_markers(n_drugs=1)[["drug", "view", "direction"]]
              drug     view  direction
    0  MarkerDrug1      rna  sensitive
    1  MarkerDrug1      rna  resistant
    2  MarkerDrug1  protein  sensitive
    3  MarkerDrug1  protein  resistant
    """
    plan = _Plan.draw(n_lines, n_drugs, n_genes, n_proteins, seed)
    rows = [
        (drug.name, view, str(roles.names[roles.markers[marker]]), direction)
        for drug in plan.drugs
        for view, roles in (("rna", plan.genes), ("protein", plan.proteins))
        for direction, marker in drug.markers.items()
    ]
    return pd.DataFrame(rows, columns=["drug", "view", "feature", "direction"])


def simulated_gene_sets(
    n_lines: int = 240, n_drugs: int = 6, n_genes: int = 400, n_proteins: int = 60, *, seed: int = 0
) -> dict[str, tuple[str, ...]]:
    """Return 20 gene sets for the data that `simulate` gives with the same arguments.

    ``PLANTED_PATHWAY`` drives the pathway drugs. The others are drawn at random from all genes, so they overlap.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> sets = pcs.datasets.simulated_gene_sets()
    >>> len(sets), len(sets["PLANTED_PATHWAY"])
    (20, 20)
    """
    genes = _Plan.draw(n_lines, n_drugs, n_genes, n_proteins, seed).genes
    rng = np.random.default_rng([seed, 2])
    size = len(genes.pathway)
    members = {
        str(name): rng.choice(n_genes, rng.integers(max(2, size // 2), size * 3 // 2 + 1), replace=False)
        for name in numbered("RANDOM_SET", 19)
    }
    members["PLANTED_PATHWAY"] = genes.pathway
    return {name: tuple(genes.names[np.sort(columns)].tolist()) for name, columns in members.items()}


@dataclass(frozen=True)
class _Roles:
    """A table's feature names, and the columns that play each part."""

    names: np.ndarray
    markers: np.ndarray
    pathway: np.ndarray
    decoys: np.ndarray
    background: np.ndarray

    @classmethod
    def draw(cls, prefix: str, n: int, n_markers: int, n_pathway: int, rng: np.random.Generator) -> "_Roles":
        # Parts fall on random columns, so that neither a name nor a position gives the answer away.
        ends = np.cumsum([n_markers, n_pathway, min(len(_TISSUES) - 1, n // 4)])
        return cls(numbered(prefix, n), *np.split(rng.permutation(n), ends))


@dataclass(frozen=True)
class _Drug:
    name: str
    kind: str
    #: By direction, a position in the ``markers`` of both tables.
    markers: dict[str, int]


@dataclass(frozen=True)
class _Plan:
    """The truth behind a simulation."""

    genes: _Roles
    proteins: _Roles
    drugs: list[_Drug]

    @classmethod
    def draw(cls, *arguments: int) -> "_Plan":
        for (name, least), value in zip(_LEAST.items(), arguments, strict=True):
            whole_number(name, value, least)
        _, n_drugs, n_genes, n_proteins, seed = arguments
        kinds = np.resize(_DRUG_CYCLE, n_drugs).tolist()
        n_markers = min(2 * kinds.count("Marker"), n_genes // 3, n_proteins // 2)
        drugs = []
        for position, kind in enumerate(kinds):
            earlier = kinds[:position].count(kind)
            markers = {direction: (2 * earlier + i) % n_markers for i, direction in enumerate(_DIRECTIONS)}
            drugs.append(_Drug(f"{kind}Drug{earlier + 1}", kind, markers if kind == "Marker" else {}))
        rng = np.random.default_rng([seed, 0])
        genes = _Roles.draw("GENE", n_genes, n_markers, min(20, n_genes // 4), rng)
        return cls(genes, _Roles.draw("PROT", n_proteins, n_markers, 0, rng), drugs)


def numbered(prefix: str, n: int) -> np.ndarray:
    """Return ``n`` names that sort in order, such as ``GENE001``."""
    return np.array([f"{prefix}{i:0{max(3, len(str(n)))}}" for i in range(1, n + 1)])


def _draw_lines(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return each line's tissue and patient, as numbers. The lines of a patient share their tissue."""
    n_common = len(_TISSUES) - 1
    tissue, patient = np.arange(n) % n_common, np.arange(n)
    tissue[-max(1, min(4, n // 20)) :] = n_common
    first = np.arange(max(1, min(n_common, n // 30)))
    patient[first + n_common] = first
    order = rng.permutation(n)
    return tissue[order], patient[order]


def _draw_levels(roles: _Roles, tissue: np.ndarray, patient: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Levels on a log scale, of variance near one. Markers and pathway genes owe nothing to tissues or modules."""
    shape = len(tissue), len(roles.names)
    levels = 0.8 * rng.normal(size=shape)[patient] + 0.6 * rng.normal(size=shape)
    module = np.arange(len(roles.background)) // _MODULE_SIZE
    activity = rng.normal(size=(len(tissue), module.max() + 1))[patient]
    by_tissue = rng.normal(size=(len(_TISSUES), len(module)))
    levels[:, roles.background] *= 0.7
    levels[:, roles.background] += 0.6 * activity[:, module] + 0.4 * by_tissue[tissue]
    levels[:, roles.decoys] *= 0.5
    levels[:, roles.decoys] += 2.2 * (tissue[:, None] == np.arange(len(roles.decoys)))
    return levels


def _draw_effect(
    drug: _Drug, plan: _Plan, genes: np.ndarray, proteins: np.ndarray, tissue: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """One drug's response, with mean near zero and variance near one."""
    noise = rng.normal(size=len(tissue))
    by_tissue = rng.permutation([-1.4, -0.7, 0, 0, 0.7, 1.4])[tissue]
    if drug.kind == "Marker":
        signal = sum(
            _DIRECTIONS[direction] * (genes[:, plan.genes.markers[i]] + proteins[:, plan.proteins.markers[i]])
            for direction, i in drug.markers.items()
        )
        return 0.35 * signal + 0.2 * by_tissue + 0.37 * noise
    if drug.kind == "Pathway":
        return 0.87 * genes[:, plan.genes.pathway].sum(axis=1) / np.sqrt(len(plan.genes.pathway)) + 0.5 * noise
    if drug.kind == "Tissue":
        return 0.85 * by_tissue + 0.6 * noise
    return noise


def _as_counts(levels: np.ndarray, roles: _Roles, rng: np.random.Generator) -> np.ndarray:
    """Read counts. The planted genes are well expressed and variable, so a variance filter tends to keep them."""
    depth, spread = rng.uniform(5, 6, len(roles.names)), np.full(len(roles.names), 0.7)
    depth[roles.background] = rng.uniform(2, 6, len(roles.background))
    spread[roles.background] = rng.uniform(0.2, 0.75, len(roles.background))
    return rng.poisson(np.exp(depth + spread * levels)).astype(np.float64)


def with_gaps(values: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Blank a share of the values, but never a whole row, which would take that line out of the dataset."""
    missing = rng.random(values.shape) < share
    missing[missing.all(axis=1)] = False
    return np.where(missing, np.nan, values)
