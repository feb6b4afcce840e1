"""Our own protocol: find markers on every line, and vary the judgment calls to see which ones each survives."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from pcs_drug.data.adjustment import Adjustment, held_features, read_adjustments
from pcs_drug.data.dataset import Dataset
from pcs_drug.data.gene_sets import GeneSets
from pcs_drug.engine.schema import AS_MEASURED
from pcs_drug.errors import InputError
from pcs_drug.grid.axes import bootstrap, kfold, vset
from pcs_drug.grid.defaults import WHY_LOG, credited, labelled, plain_response, room_for_patterns, with_shared_patterns
from pcs_drug.grid.omissions import omissions
from pcs_drug.grid.product import Axis, perturb, with_signature
from pcs_drug.grid.series import kinds_of
from pcs_drug.models import PanelRidge, Stepwise
from pcs_drug.preprocessing import Log, Ranks
from pcs_drug.study import Study

BOOTSTRAPS = 20
#: The search holds fixed so many of a reference's patterns. Each further comparison raises the bar for one compound
#: by more than it takes out of the noise.
_REFERENCE_FACTORS = 1


def discover(
    data: Dataset,
    *,
    adjust: str | Iterable[str] = (),
    test: float = 0,
    gene_sets: GeneSets | Mapping[str, GeneSets] | None = None,
    reference: Dataset | None = None,
    drug_info: pd.DataFrame | None = None,
    **study_options: Any,
) -> Study:
    """Return the study that finds a screen's markers, and tests each against other reasonable choices.

    It uses every line, and checks prediction by five-fold cross-validation. Its grid varies what is held fixed, the
    scales of the response and of the features, the resample, and which lines are left out.

    Parameters
    ----------
    data
        The dataset.
    adjust
        Sample columns to hold fixed in every choice, besides the tissue and the dataset's ``batches``: the growth rate,
        say. A feature can be named too, as ``BRAF_mut``, by its gene, or as ``table:feature``.
    test
        The share of the lines to seal as a test set. A ``split`` column in the samples seals its own.
    gene_sets
        Pathways to search too, as `read_gmt` gives them, or a dict of several such collections by name.
    reference
        A public or in-house screen of other drugs, which lends its shared patterns and its markers.
    drug_info
        The targets and mechanisms of the study's drugs and the reference's, from `read_drugs`.
    **study_options
        Passed to `Study`. Your choices for an axis join the protocol's, and replace any with the same label. Your
        ``splits`` and ``views`` replace the protocol's, and so do your bootstraps.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> study = pcs.discover(pcs.datasets.simulate(n_drugs=1), views="protein")
    >>> study.findings()[["drug", "rank", "scope"]]
              drug  rank     scope
    0  MarkerDrug1     1  specific
    1  MarkerDrug1     2  specific
    """
    if not isinstance(data, Dataset):
        raise InputError(f"discover takes a pcs_drug.Dataset, not {type(data).__name__}.")
    if test and study_options.get("splits") is not None:
        raise InputError("Your splits decide the test set, so give test= to them, as in pcs.kfold(5, test=0.25).")
    columns = (adjust,) if isinstance(adjust, str) else tuple(adjust or ())
    given = None if study_options.get("adjustments") is None else Axis.of("adjustment", study_options["adjustments"])
    choices = {} if given is None else given.choices
    features = held_features({"adjust": columns}, data) | held_features(choices, data)
    samples = data.with_features_as_columns(features).samples
    declared = read_adjustments(choices, samples)
    varied = {name for adjustment in declared.values() for name in adjustment.columns}
    batches = tuple(name for name in data.batches if name not in varied)
    always = read_adjustments({"adjust": columns}, samples, batches)["adjust"]
    if given is not None:
        wider = {
            label: replace(adjustment, columns=tuple(dict.fromkeys(always.columns + adjustment.columns)))
            for label, adjustment in declared.items()
        }
        study_options["adjustments"] = given.with_choices(wider).vset
    study_options["responses"] = labelled(study_options.get("responses"))
    named = () if study_options["responses"] is None else Axis.of("response", study_options["responses"]).choices
    plain = {AS_MEASURED: None} if AS_MEASURED in named else plain_response(data)
    for option, ours in _axes(data, always, reference, plain).items():
        study_options[option] = _joined(credited(ours, "default"), study_options.get(option))
    if study_options.get("splits") is None:
        why = "Every line is predicted once by models that have not seen it."
        study_options["splits"] = credited(kfold(5, test=test, why=why), "default")
    return Study(data, gene_sets=gene_sets, reference=reference, drug_info=drug_info, **study_options)


def _axes(data: Dataset, always: Adjustment, reference: Dataset | None, plain: Mapping[str, Any]) -> dict[str, Any]:
    room = room_for_patterns(len(data.drugs), len(data.lines))
    if isinstance(reference, Dataset):
        in_reference = room_for_patterns(len(reference.drugs), len(data.shared_lines(reference)))
        room = max(room, min(in_reference, _REFERENCE_FACTORS))
    adjustments = with_shared_patterns(always, room)
    why_ranks = "Ranks keep a few extreme lines from deciding, but those may be the very lines that respond."
    return {
        "adjustments": vset(
            "adjustment",
            adjustments,
            "A line that is sensitive to everything hides what is particular to one drug. But what many drugs share "
            "may be their common target, so holding it fixed is not always right.",
        ),
        "responses": vset(
            "response",
            dict(plain) | ({} if data.binary else {"ranks": "ranks"}),
            why_ranks if AS_MEASURED in plain else f"{WHY_LOG} {why_ranks}",
        ),
        "preprocessing": vset(
            "preprocessing",
            {"levels": Log("counts"), "ranks": [Log("counts"), Ranks()]},
            "A marker may act through its level, or only through a few extreme values, which ranks flatten.",
        ),
        "perturbations": perturb(bootstrap(BOOTSTRAPS), each_split=False, responses=list(plain)),
        "omissions": omissions(data),
        "models": with_signature(
            vset(
                "model",
                {"stepwise": Stepwise(), "ridge": PanelRidge()},
                "A response may follow a few features, or a little of many.",
            ),
            (),
        ),
    }


def _joined(ours: Any, theirs: Any) -> Any:
    """Add a user's choices to the protocol's. Their series of perturbations replaces ours of the same kind."""
    if theirs is None:
        return ours
    protocol = Axis.of(ours.name, ours)
    given = Axis.of(ours.name, theirs)
    joined = protocol.joined(given)
    if ours.name == "perturbation" and set(kinds_of(protocol.choices).values()) & set(kinds_of(given.choices).values()):
        joined = joined.narrowed(given.choices)
    return joined.vset
