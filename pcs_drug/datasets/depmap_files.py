"""Read each of DepMap's and PRISM's files as a matrix of cell lines, with a record of what was done to it."""

from pathlib import Path

import numpy as np
import pandas as pd

from pcs_drug.data.ids import without_id
from pcs_drug.data.measure import Measure
from pcs_drug.data.provenance import Provenance
from pcs_drug.errors import InputError
from pcs_drug.io import read_omics
from pcs_drug.wording import count

#: The key in a screen's ``attrs`` of a CSV text with each drug's ``name``, ``target`` and ``moa``.
ANNOTATIONS = "annotations"
_PRISM_TEXT = ["broad_id", "depmap_id", "ccle_name", "screen_id", "name", "moa", "target"]
_REPEATED_SCREEN = "MTS010"
#: A knockout is kept if its gene effect is further than this from 0 in so many lines. -1 is a typical essential gene.
_CLEAR_EFFECT = 0.5
_FEWEST_AFFECTED = 5


def read_expression(path: Path) -> pd.DataFrame:
    """Return lines by genes, in single precision, which halves the cache and exceeds the assay's."""
    return read_omics(path).astype(np.float32)


def read_genotypes(path: Path) -> pd.DataFrame:
    """Return lines by genes: 1 where DepMap has 1 (some copies are mutated) or 2 (all are), and 0 for the wild type."""
    genotypes = read_omics(path)
    record = Provenance.of(genotypes, path.name)
    record.note(
        "Counted a gene as mutated whether some of its copies are (1) or all (2).",
        why="As a level, a 2 would count as twice the effect of a 1.",
    )
    mutated = np.minimum(genotypes.to_numpy(), 1)
    compact = mutated.astype(np.float32 if np.isnan(mutated).any() else np.int8)
    return record.attach(pd.DataFrame(compact, genotypes.index, genotypes.columns, copy=False))


def read_knockouts(path: Path) -> pd.DataFrame:
    """Return lines by the genes whose knockout affects some of them."""
    effects = read_omics(path)
    record = Provenance.of(effects, path.name)
    record.measure = Measure("gene effect", higher_is_sensitive=False)
    active = (effects.abs() > _CLEAR_EFFECT).sum() >= _FEWEST_AFFECTED
    record.note(
        f"Kept the {active.sum():,} of {count(len(active), 'knockout')} with an effect beyond ±{_CLEAR_EFFECT} in at "
        f"least {_FEWEST_AFFECTED} lines.",
        why="The others hold mostly noise, and a compound could resemble them only by chance.",
    )
    effects = effects.loc[:, active].astype(np.float32)
    genes = [without_id(name) for name in effects.columns]
    annotations = pd.DataFrame({"name": effects.columns, "target": genes, "moa": [f"{g} knockout" for g in genes]})
    effects.attrs[ANNOTATIONS] = annotations.to_csv(index=False)
    return record.attach(effects)


def read_prism(path: Path) -> pd.DataFrame:
    """Return lines by drugs, of the areas under the curves of PRISM's secondary screen."""
    types = dict.fromkeys(_PRISM_TEXT, "object") | {"auc": "float64", "passed_str_profiling": "boolean"}
    try:
        curves = pd.read_csv(path, usecols=list(types), dtype=types)
    except ValueError as error:
        raise InputError(f"{path} is not PRISM's table of curve parameters ({error}). Download it again.") from error
    record = Provenance(path.name, measure=Measure.named("AUC"))
    record.note(f"Read the AUC of {count(len(curves), 'dose-response curve')}.", stage="collection")
    identified = curves["passed_str_profiling"].fillna(False) & curves["depmap_id"].notna()
    if not identified.all():
        record.note(
            f"Left out {count((~identified).sum(), 'curve')} of lines that failed STR profiling or have no id.",
            why="Such a line may not be the one whose omics DepMap has.",
        )
    curves = curves[identified & np.isfinite(curves["auc"])]
    if curves.empty:
        raise InputError(f"{path} has no curve of a line that passed STR profiling. Download it again.")
    curves = _one_screen_a_drug(curves.assign(name=curves["name"].fillna(curves["broad_id"])), record)
    auc = curves.pivot_table("auc", index="depmap_id", columns="name").rename_axis(index=None, columns=None)
    names = curves.dropna(subset="ccle_name").drop_duplicates("depmap_id")
    record.aliases = {line: [name] for line, name in zip(names["depmap_id"], names["ccle_name"], strict=True)}
    auc.attrs[ANNOTATIONS] = curves.drop_duplicates("name")[["name", "target", "moa"]].to_csv(index=False)
    return record.attach(auc)


def _one_screen_a_drug(curves: pd.DataFrame, record: Provenance) -> pd.DataFrame:
    """Keep each drug's curves from one screen and one batch of the compound."""
    keys = ["name", "screen_id", "broad_id"]
    screens = curves.groupby(keys)["depmap_id"].nunique().reset_index(name="lines")
    large = 2 * screens["lines"] >= screens.groupby("name")["lines"].transform("max")
    screens["recommended"] = large & (screens["screen_id"] == _REPEATED_SCREEN)
    chosen = screens.sort_values(["recommended", "lines"], ascending=False).drop_duplicates("name")
    several = chosen[chosen["name"].isin(screens["name"][screens["name"].duplicated()])]
    if len(several):
        record.note(
            f"For {count(len(several), 'drug')} screened more than once, took one screen: {_REPEATED_SCREEN}, which "
            "PRISM recommends, or else that with the most lines.",
            sorted(several["name"] + ": " + several["screen_id"]),
            why="Screens differ in level, so filling one's gaps from another would set those lines apart.",
        )
    return curves.merge(chosen[keys], on=keys)
