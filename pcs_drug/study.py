"""The front of the package: declare a grid, then ask it questions."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from pcs_drug.analysis import comparison, fits, held_out, prediction, progress, scores, screening, stability
from pcs_drug.analysis.screening import MARGIN, TOLERANCE
from pcs_drug.analysis.sensitivity import sensitivity
from pcs_drug.data.dataset import Dataset
from pcs_drug.data.gene_sets import GeneSets
from pcs_drug.engine.archive import StoredResults
from pcs_drug.engine.store import Store
from pcs_drug.errors import InputError
from pcs_drug.grid.defaults import read_axes, read_collections
from pcs_drug.grid.exchange import as_vflow
from pcs_drug.grid.grid import Grid
from pcs_drug.grid.omissions import read_omission
from pcs_drug.grid.pc_index import PcIndex
from pcs_drug.grid.product import Axis
from pcs_drug.markers import pathways, targets
from pcs_drug.markers.compound.cutoffs import cutoffs
from pcs_drug.markers.compound.indications import indications
from pcs_drug.markers.compound.lines_to_test import lines_to_test
from pcs_drug.markers.compound.similar import similar_drugs
from pcs_drug.markers.discovery import Discovery
from pcs_drug.markers.lookup import evidence, stand_ins
from pcs_drug.markers.replication import Replication, replicate
from pcs_drug.markers.screens import by_screen
from pcs_drug.markers.second_dataset import SecondDataset
from pcs_drug.markers.short_list import LENGTH, ShortList
from pcs_drug.markers.signature import Signature
from pcs_drug.markers.subgroups.answer import subgroups
from pcs_drug.predictor.intake import Align
from pcs_drug.predictor.predicting import Predictor

if TYPE_CHECKING:
    from pcs_drug.report.display import Display

Labels = str | Iterable[str] | None
_DRUG_INFO = {"target", "pathway", "synonyms"}


class Study:
    """A grid of judgment calls. Nothing runs until a question is asked, and then only the tasks that it lacks.

    Each axis is a ``vflow.Vset``; a dict of choices, a list of Vsets to merge or a single choice is read as one.

    Parameters
    ----------
    data
        The dataset.
    splits
        From `splits`, `kfold` or `leave_tissue_out`, or mappings from cell line to ``train``, ``validation`` or
        ``test``. By default the samples' ``split`` column, or else one 50/25/25 split within tissue.
    views
        From `views`, or names of omics tables, sample columns or single features; a tuple of names joins them. By
        default each table alone.
    preprocessing
        Transformers, lists of them, or dicts of those by table. By default raw counts are logged and the 5,000 most
        variable features kept. Values that are still missing then get their training mean.
    models
        Any scikit-learn regressors or Pipelines, or classifiers for a binary outcome. By default ESCV lasso, elastic
        net, kernel ridge and a forest.
    perturbations
        From `bootstrap`, `subsample` or `noise`, or functions ``(X, y) -> (X, y)``. By default 100 bootstraps.
    responses
        Ways to define the outcome: None (as measured), ``"log"``, ``"ranks"``, ``"relative"`` (less the line's general
        sensitivity), a function of the table of responses, or a second response table.
    adjustments
        What to hold fixed besides the tissue: names of sample columns or features, or lists of them. It changes
        baselines and evidence, and no fit.
    omissions
        Lines to leave out of the evidence, for `survival`: from `omissions`, or lists of cell lines by label.
    reference
        A screen of other drugs, as a `Dataset` on any lines and in any measure. It lends its shared patterns and its
        markers, and its drugs get no findings and no fits.
    drug_info
        The targets and mechanisms of the study's drugs and the reference's, from `read_drugs`.
    seed
        With a task's labels, it fixes everything random about the task.
    store
        The SQLite file that keeps results. None keeps them in memory.
    n_jobs
        Worker processes, as in joblib. None is one, or what ``joblib.parallel_config`` says.
    progress
        Whether to show a progress bar for work that takes over a second.
    gene_sets
        Pathways to search too, as `read_gmt` gives them, or a dict of several such collections by name.
    pc_index
        Another definition of the PC-index than DREAM's.

    Examples
    --------
    >>> import pcs_drug as pcs
    >>> study = pcs.Study(pcs.datasets.simulate(), views="protein", perturbations=pcs.bootstrap(10))
    >>> kept = study.select(drugs="MarkerDrug1").screen()
    >>> kept.signature().columns.tolist()
    ['drug', 'view', 'feature', 'rank', 'p_value']
    """

    def __init__(
        self,
        data: Dataset,
        *,
        splits: Any = None,
        views: Any = None,
        preprocessing: Any = None,
        models: Any = None,
        perturbations: Any = None,
        responses: Any = None,
        adjustments: Any = None,
        omissions: Any = None,
        reference: Dataset | None = None,
        drug_info: pd.DataFrame | None = None,
        seed: int = 0,
        store: str | PathLike[str] | None = None,
        n_jobs: int | None = None,
        progress: bool = True,
        gene_sets: GeneSets | Mapping[str, GeneSets] | None = None,
        pc_index: PcIndex | None = None,
    ) -> None:
        if not isinstance(data, Dataset):
            raise InputError(f"A Study takes a pcs_drug.Dataset, not {type(data).__name__}.")
        if not isinstance(seed, Integral):
            raise InputError(f"seed must be a whole number, not {seed!r}.")
        if not isinstance(reference, Dataset | None):
            raise InputError(
                f"reference must be a pcs_drug.Dataset, not {type(reference).__name__}, as in "
                "Dataset(omics, read_response('screen.csv'), samples)."
            )
        if drug_info is not None and not (isinstance(drug_info, pd.DataFrame) and _DRUG_INFO & set(drug_info)):
            raise InputError("drug_info must be a table of the drugs' target and pathway, as from read_drugs.")
        declared = {"view": views, "split": splits, "preprocessing": preprocessing, "perturbation": perturbations}
        axes = read_axes(data, **declared, model=models, response=responses, adjustment=adjustments)
        settings: dict[str, Any] = {"n_jobs": n_jobs, "progress": progress, "pc_index": pc_index or PcIndex()}
        settings |= {"reference": reference, "drug_info": drug_info}
        settings["pathways"] = read_collections(gene_sets)
        omitted = None if omissions is None else Axis.of("omission", omissions)
        for label, choice in omitted.choices.items() if omitted else ():
            read_omission(label, choice, data.samples)
        self._set(Grid.build(data, axes, int(seed), store=Store(store), omissions=omitted, **settings))

    def _set(self, grid: Grid) -> Self:
        self.grid = grid
        self.data = grid.data
        self.drugs = grid.drugs
        axes = grid.axes
        self.views = axes.view.vset
        self.splits = axes.split.vset
        self.preprocessing = axes.preprocessing.vset
        self.perturbations = axes.perturbation.vset
        self.models = axes.model.vset
        self.responses = axes.response.vset
        self.adjustments = axes.adjustment.vset
        self.omissions = grid.omissions and grid.omissions.vset
        return self

    def _on(self, grid: Grid) -> Self:
        return object.__new__(type(self))._set(grid)

    def __repr__(self) -> str:
        from pcs_drug.report.display import overview

        return repr(overview(self.grid))

    def _repr_html_(self) -> str:
        from pcs_drug.report.display import overview

        return overview(self.grid, with_findings=True)._repr_html_()

    def select(
        self,
        *,
        drugs: Labels = None,
        views: Labels = None,
        splits: Labels = None,
        preprocessing: Labels = None,
        models: Labels = None,
        perturbations: Labels = None,
        responses: Labels = None,
        adjustments: Labels = None,
    ) -> Self:
        """Return a narrower study on the same store. Each argument is a label or a list of labels."""
        given = {"drugs": drugs, "view": views, "split": splits, "preprocessing": preprocessing}
        given |= {"model": models, "perturbation": perturbations, "response": responses, "adjustment": adjustments}
        lists = {name: _as_list(each) for name, each in given.items()}
        labels = {name: each for name, each in lists.items() if each is not None}
        return self._on(self.grid.narrowed(labels.pop("drugs", None), **labels))

    # Predictability

    def scores(self) -> pd.DataFrame:
        """Return the validation scores of the unperturbed fits, each beside the R² of a mean and a tissue mean."""
        return scores.score_table(self.grid, held_out.validation(self.grid))

    def predictions(self) -> pd.DataFrame:
        """Return each unperturbed fit's ``prediction`` for each validation line, and the ``observed`` response."""
        return held_out.predictions_table(self.grid, held_out.validation(self.grid))

    def importances(self) -> pd.DataFrame:
        """Return each unperturbed fit's non-zero weights: coefficients per SD of the feature, or importances."""
        return fits.importance_table(self.grid)

    def summaries(self) -> pd.DataFrame:
        """Return each unperturbed fit's number of features and its ``summary``, such as the sets that SGSR chose."""
        return fits.summary_table(self.grid)

    def compare(self, *, across_views: bool = False) -> pd.DataFrame:
        """Compare the models across drugs, within each view or, on the lines that they share, across views.

        The table has mean R² and the WPC-index with 95% bootstrap intervals, the gain over the tissue mean and the
        paired distance from the best model with their standard errors, the number of drugs won, and the
        Holm-corrected p-value of a signed-rank test against the best.
        """
        return comparison.comparison(self.grid, held_out.validation(self.grid), across_views)

    def view_worth(self, shuffles: int = 5) -> pd.DataFrame:
        """Return the validation R² that is lost by refitting with one table's rows shuffled within tissues."""
        return scores.view_worth(self.grid, shuffles)

    def screen(self, *, margin: float = MARGIN, tolerance: float = TOLERANCE) -> Self:
        """Return a narrower study: for each drug and view, the models that pass the prediction check, if any do.

        Parameters
        ----------
        margin
            Some model must beat the mean baseline by this many standard errors, or none passes.
        tolerance
            The others must beat it too, by any amount. They may be behind the best by this share of its gain, or by
            as much as a one-sided test at 5% cannot tell from nothing.
        """
        return self._on(screening.screened(self.grid, margin, tolerance))

    def screening(self) -> pd.DataFrame:
        """Return the prediction check's figures and verdict for every drug, view and model, kept or not."""
        return screening.verdicts(self.grid, held_out.validation(self.grid.unscreened()))

    # Stability

    def stability(self) -> pd.DataFrame:
        """Return each feature's stability across the perturbations.

        The score is a selection frequency for sparse linear models, and a mean share of the importance for others.
        Several kinds of perturbation are shown apart, in a ``perturbation`` column.
        """
        return stability.stability_table(self.grid, stability.stability(self.grid))

    def pathways(self) -> pd.DataFrame:
        """Return the gene sets that are findings, and those that SGSR chose, each with its ``q_value``.

        ``score`` is the share of the perturbations in which SGSR chose the set.
        """
        return pathways.pathways(Discovery.of(self.grid, 10, 0.1))

    def signature(self, top: int = 10, alpha: float | None = 0.1, *, shuffles: int | None = None) -> pd.DataFrame:
        """Return the features that are among every model's ``top`` most stable, and that pass the null check.

        Parameters
        ----------
        top
            How many features each model puts forward.
        alpha
            The chance of any finding for a drug and view whose response depends on the tissue alone. None skips the
            check, and gives staDRIP's plain intersection.
        shuffles
            The number of shuffles for each drug; by default 499.
        """
        return Signature.of(self.grid, top, alpha, shuffles).table()

    def findings(self, top: int = 10, alpha: float | None = 0.1, *, shuffles: int | None = None) -> pd.DataFrame:
        """Return a row for each distinct signal: a lead feature, with the stand-ins that the data cannot tell from it.

        Every line outside the test set gives evidence. The models' verdicts are shown, and remove no finding.

        Parameters
        ----------
        top
            The most findings for one drug in one view.
        alpha
            The false discovery rate of the whole study. None also lists the leads that chance could well give.
        shuffles
            The number of shuffles for each drug; by default 1,000, and at most 2,000 in all for a view.

        Returns
        -------
        DataFrame
            With these columns, which the manual's pages on findings and on grades explain:

            - ``drug``, ``view``, ``feature``, ``rank``: the lead, and its place among the drug's findings there.
            - ``direction``: what a high level, or a mutation, goes with.
            - ``grade``, ``grade_reason``: ``strong``, ``moderate`` or ``tentative``, and why it is no higher.
            - ``effect``, ``lower``, ``upper``, ``units``: for one SD of the feature, or for the ``carriers`` of an
              event against the other lines, with its 95% interval. ``expected_effect`` is what new lines should show.
            - ``q_value``: the share of false findings among all that are at least as strong. ``p_value``, ``t_alone``,
              ``correlation`` and ``n_lines`` are the evidence behind it.
            - ``adjustment``, ``response``, ``also_fixed``: the comparison in which all that is stated.
            - ``scope``: ``specific``, or ``general`` for a marker of most ``drugs``, which has one row.
            - ``holds_in``, ``breaks_under``, ``untested``: its `survival`, and the choices that could not test it.
              ``explained_by`` names the sample columns that account for it.
            - ``stability``, ``models``, ``gain``: how often the models choose it, and the held-out R² that it adds.
            - ``stand_ins``, ``same_gene``, ``shared_with``: features that could take its place, its gene's findings in
              other tables, and the other drugs that have it.
            - ``borrowed_from``, ``prior_weight``: the similar drugs that made it likelier beforehand, and by how much.

        Examples
        --------
        >>> import pcs_drug as pcs
        >>> study = pcs.discover(pcs.datasets.simulate(n_drugs=1), views="protein")
        >>> sorted(study.findings()["direction"])
        ['resistant', 'sensitive']
        """
        return Discovery.of(self.grid, top, alpha, shuffles).findings()

    def markers(self, n: int | None = LENGTH, *, top: int = 10, alpha: float | None = 0.1) -> pd.DataFrame:
        """Return the short list: each drug's `findings` from all tables, merged into distinct reasons.

        Parameters
        ----------
        n
            Weaker reasons are listed only while a drug has fewer. Sure ones, mutations, and genes that are findings
            in two tables are always listed. None lists all.
        top, alpha
            As in `findings`.

        Returns
        -------
        DataFrame
            ``marker`` is a gene's symbol, a region or a feature's name, and ``named_because`` says why, if there was
            a choice. ``direction`` is that of its ``feature`` in its ``view``. ``q_value`` and ``grade`` hold the
            drug's other reasons fixed. ``features`` and ``views`` list all its findings, which ``evidence`` puts in
            words.

        Examples
        --------
        >>> import pcs_drug as pcs
        >>> study = pcs.discover(pcs.datasets.simulate(n_drugs=1), views="protein")
        >>> study.markers()["rank"].tolist()
        [1, 2]
        """
        return ShortList.of(Discovery.of(self.grid, top, alpha), n).table()

    def subgroups(self, *, top: int = 10, alpha: float | None = 0.1) -> pd.DataFrame:
        """Return the markers that act in one tissue, or in the carriers or the wild type of a common driver.

        A marker that acts alike everywhere is in `findings`, and is not repeated here.

        Parameters
        ----------
        top
            As in `findings`.
        alpha
            The false discovery rate of this list, which allows for all the subgroups that were searched.

        Returns
        -------
        DataFrame
            ``within`` names the tissue or genotype, as in ``BRAF wild type``. ``effect``, from ``lower`` to
            ``upper``, is as in `findings`, but on its ``n_lines`` alone. ``effect_elsewhere`` is for the same change in
            the feature, and is missing if that does not vary elsewhere. ``reason`` says why the row is listed.
        """
        return subgroups(Discovery.of(self.grid, top, alpha))

    def stand_ins(self, *, top: int = 10, alpha: float | None = 0.1) -> pd.DataFrame:
        """Return every ``stand_in`` of each of the `findings`, whose own column names only the first twenty.

        ``correlation`` is with the lead, and ``strength`` its evidence in the lead's place, as a share of the lead's.
        """
        return stand_ins(Discovery.of(self.grid, top, alpha))

    def targets(self) -> pd.DataFrame:
        """Return how each drug's annotated targets fare in every table. It needs ``drug_info``, and no search.

        There is a row for each ``feature`` that measures a target's ``gene``, with its ``effect`` within tissues as in
        `findings`. The targets were named in advance, so ``q_value`` allows only for that drug's rows.
        """
        return targets.targets(Discovery.of(self.grid))

    def evidence(
        self, drugs: Labels = None, features: Labels = None, *, top: int = 10, alpha: float | None = 0.1
    ) -> pd.DataFrame:
        """Return any feature's effect on any drug, and the ``verdict``: why it is or is not a finding.

        Parameters
        ----------
        drugs, features
            A name or a list of names; by default all. A gene that no feature is called finds those that measure it.
        top, alpha
            As in `findings`.

        Returns
        -------
        DataFrame
            ``rank`` is the order in which to read a drug's features in a view, findings first. ``finding`` is the rank
            of the finding that the feature leads or stands in for.
        """
        return evidence(Discovery.of(self.grid, top, alpha), _as_list(drugs), _as_list(features))

    def survival(
        self, top: int = 10, alpha: float | None = 0.1, *, crossed: bool | Sequence[str] = False
    ) -> pd.DataFrame:
        """Return each finding's ``effect`` under each ``choice`` of each ``axis``, and whether it ``holds`` there.

        It holds if it keeps its direction and half its size, and exceeds its standard error. ``holds`` is missing
        where a choice could not be tested, and ``reason`` says why.

        Parameters
        ----------
        top, alpha
            As in `findings`.
        crossed
            False changes one choice at a time. True gives a row for each combination of choices, with a column for
            each axis that varies, up to a million rows. A list of axes, such as ``["preprocessing", "response"]``,
            combines only those.

        Examples
        --------
        >>> import pcs_drug as pcs
        >>> study = pcs.discover(pcs.datasets.simulate(n_drugs=1), views="protein")
        >>> study.survival(crossed=["response", "preprocessing"]).columns.tolist()
        ['drug', 'view', 'feature', 'response', 'preprocessing', 'effect', 'holds', 'reason']
        """
        return Discovery.of(self.grid, top, alpha).survival(crossed)

    def model_support(self, top: int = 10, alpha: float | None = 0.1) -> pd.DataFrame:
        """Return, for each finding and ``model``, the share of the perturbed ``fits`` in which it is ``chosen``.

        Where there is no share, ``note`` says why: the model ranks no features, say, or failed. ``top`` and ``alpha``
        are as in `findings`.

        Examples
        --------
        >>> import pcs_drug as pcs
        >>> study = pcs.discover(pcs.datasets.simulate(n_drugs=1), views="protein")
        >>> study.model_support()[["model", "chosen", "note"]].head(2).to_numpy().tolist()
        [['stepwise', 1.0, ''], ['ridge', nan, 'ranks no features']]
        """
        return Discovery.of(self.grid, top, alpha).model_support()

    def sensitivity(self, top: int = 10) -> pd.DataFrame:
        """Return each axis's effect on validation R² within drugs, and the overlap of its choices' plain signatures."""
        whole = self.grid.unscreened()
        table = scores.score_table(whole, held_out.validation(whole))
        return sensitivity(self.grid, table, Signature.of(self.grid, top, None).tallies, top)

    # From a marker to the next experiment

    def similar_drugs(self, top: int = 10) -> pd.DataFrame:
        """Return the ``top`` drugs that each drug acts most like: in the reference, or else among the study's others.

        Returns
        -------
        DataFrame
            ``correlation`` holds the tissue and general sensitivity fixed, and is positive if the same lines are
            sensitive to both. A drug is ``alike`` if its ``q_value`` is at most 0.1. ``target`` and ``pathway`` come
            from ``drug_info``, and ``mechanism`` is what the alike drugs suggest, or ``"nothing alike"``.

        Examples
        --------
        >>> import pcs_drug as pcs
        >>> job = pcs.datasets.simulate_compound()
        >>> study = pcs.discover(job.data, reference=job.reference, drug_info=job.drug_info)
        >>> study.similar_drugs(top=1)[["alike", "mechanism"]]
           alike         mechanism
        0   True  Alpha signalling
        """
        return similar_drugs(self.grid, top)

    def indications(self) -> pd.DataFrame:
        """Return how each tissue responds to each drug, against the typical tissue, from the most sensitive down.

        Returns
        -------
        DataFrame
            ``effect`` is in the response's units and shrunk for small tissues, with a 95% interval from ``lower`` to
            ``upper``. Where ``q_value`` is at most 0.1, ``scope`` is ``general`` if the tissue responds like that to
            most drugs, or else ``specific``, and ``marker`` names a marker that accounts for it.

        Examples
        --------
        >>> import pcs_drug as pcs
        >>> job = pcs.datasets.simulate_compound()
        >>> table = pcs.discover(job.data, reference=job.reference).indications()
        >>> table.set_index("tissue").loc["tissue_C", ["direction", "scope"]].tolist()
        ['sensitive', 'general']
        """
        return indications(self.grid)

    def cutoffs(self, responder: float | None = None, *, by_tissue: bool = False) -> pd.DataFrame:
        """Return a cut-off for each drug's three best markers, and the share of new lines that respond on each side.

        Parameters
        ----------
        responder
            A line responds if it is at least as sensitive as this value of the response. By default each drug's most
            sensitive third respond or, with two classes, the sensitive class.
        by_tissue
            Whether to return instead the ``prevalence`` in each ``tissue``.

        Returns
        -------
        DataFrame
            A line is positive if its level is on that ``side`` of the ``cutoff``, whose ``units`` are the table's own
            wherever they can be. ``prevalence`` is the share of such lines. ``rate_positive`` of them respond, and
            ``rate_negative`` of the others. Each share has a 95% interval, as ``prevalence_lower`` and so on.

        Examples
        --------
        >>> import pcs_drug as pcs
        >>> study = pcs.discover(pcs.datasets.simulate_compound().data, views="mutations")
        >>> study.cutoffs()[["feature", "cutoff", "side"]]
               feature  cutoff   side
        0  GENE098_mut     0.5  above
        """
        return cutoffs(self.grid, responder, by_tissue)

    def lines_to_test(
        self, n: int = 12, *, omics: Mapping[str, pd.DataFrame] | None = None, samples: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """Return ``n`` untested lines for each drug, in pairs of one tissue, that would confirm or refute its marker.

        Parameters
        ----------
        n
            The most lines for one drug.
        omics, samples
            The tables and the tissues of the lines to choose from, as for a `Dataset`. By default these are the
            reference's lines, or else the study's own. Sealed lines and relatives of tried ones are never chosen.

        Returns
        -------
        DataFrame
            Each ``pair`` has a line that is ``expected`` to be ``sensitive`` and one ``resistant``, by its ``level``
            of the ``feature``. ``chance`` is how likely the experiment is to confirm a true marker. ``told_from`` are
            the rival features that could not explain that result, and ``not_told_from`` those that could.

        Examples
        --------
        >>> import pcs_drug as pcs
        >>> job = pcs.datasets.simulate_compound()
        >>> pcs.discover(job.data, reference=job.reference).lines_to_test(2)[["feature", "expected"]]
           feature   expected
        0  GENE190  sensitive
        1  GENE190  resistant
        """
        return lines_to_test(self.grid, n, omics, samples)

    # Beyond the validation set

    def test(self) -> pd.DataFrame:
        """Open the test set, and return the `scores` of the same fits on it. Every opening is recorded and reported.

        From then on, `findings` also gives each finding's effect on the test lines.
        """
        return scores.score_table(self.grid, held_out.open_test_set(self.grid))

    def predictor(self, *, response: str | None = None, level: float = 0.9, n_boot: int = 50) -> Predictor:
        """Fit a `Predictor`, which predicts any number of batches with PCS intervals, and can be saved.

        For each drug and view, the models that pass a prediction check are refitted on the training and validation
        lines, and on bootstraps of them. A drug that nothing predicts gets its mean.

        Parameters
        ----------
        response
            The choice of response to predict. By default that as measured, or else the first.
        level
            The share of responses that the intervals should cover, unless `Predictor.predict` is told otherwise.
        n_boot
            The number of bootstraps that calibrate the intervals.
        """
        return prediction.predictor(self.grid, response, level, n_boot)

    def predict(
        self,
        omics: Mapping[str, pd.DataFrame],
        samples: pd.DataFrame | None = None,
        *,
        response: str | None = None,
        level: float = 0.9,
        n_boot: int = 50,
        max_missing: float = 0.2,
        align: Align = False,
        check_scale: bool = True,
    ) -> pd.DataFrame:
        """Predict one batch of new cell lines, by a `predictor` of just the views and the features that it has.

        The options are those of `predictor` and of `Predictor.predict`.
        """
        checks = {"max_missing": max_missing, "align": align, "check_scale": check_scale}
        return prediction.predict(self.grid, omics, samples, response, level, n_boot, **checks)

    def by_screen(self, *, top: int = 10, alpha: float | None = 0.1) -> pd.DataFrame:
        """Return each finding's ``effect`` in each ``screen`` of a `pool`, with its interval and ``n_lines``.

        An effect is in SDs of the screen's own response within tissues, and runs as the ``consensus`` does, so the
        screens compare. ``disagreement`` is the share of their differences that chance does not explain (I²), and
        ``weight`` the screen's share in the consensus. ``top`` and ``alpha`` are those of `findings`.
        """
        return by_screen(Discovery.of(self.grid, top, alpha))

    def replicate(self, other: Dataset, findings: pd.DataFrame | None = None) -> Replication:
        """Test the models and the ``findings`` on the other dataset's new lines, and apart on the same lines.

        By default these are the `findings` of `discover`, or the `signature` of any other study. Each is tested as it
        is stated: in its direction, on its scale, and with the same things held fixed.
        """
        second = SecondDataset(self.grid, other)
        default = self.signature if self.grid.axes.has_signature else self.findings
        return replicate(second, default() if findings is None else findings)

    # Bookkeeping and output

    def brief(self, drug: str | None = None, *, top: int = 10, alpha: float | None = 0.1) -> "Display":
        """Return a drug's brief, as the report has it. A notebook shows it with its pictures; ``print`` gives its text.

        Parameters
        ----------
        drug
            It may be left out if the study has only a few.
        top, alpha
            As in `findings`.

        Examples
        --------
        >>> import pcs_drug as pcs
        >>> study = pcs.discover(pcs.datasets.simulate(n_drugs=1), views="protein")
        >>> str(study.brief()).splitlines()[0]
        'MarkerDrug1'
        """
        from pcs_drug.report.display import briefs

        return briefs(self.grid, drug, top, alpha)

    def report(
        self,
        path: str | PathLike[str],
        *,
        title: str = "Stable predictors of drug response",
        narrative: Mapping[str, str] | None = None,
        top: int = 10,
        alpha: float | None = 0.1,
        tables: str | PathLike[str] | None = None,
        drugs: pd.DataFrame | None = None,
        inputs: Iterable[str | PathLike[str]] = (),
    ) -> Path:
        """Write the PCS document, and return its path. It runs the tasks that it lacks, but never opens the test set.

        Parameters
        ----------
        path
            ``.html`` gives one self-contained page, and ``.md`` Markdown with a folder of figures beside it.
        title
            The document's title.
        narrative
            Your own text, by section: ``findings``, ``question``, ``collection``, ``cleaning``, ``exploration``,
            ``modelling``, ``interpretation``, ``drugs`` or ``record``. A blank line starts a paragraph.
        top, alpha
            As in `findings`.
        tables
            A folder for the tables, as CSV.
        drugs
            The drugs' targets and pathways, from `read_drugs`. They add to the study's ``drug_info``.
        inputs
            Further files that must never be written over.
        """
        from pcs_drug.report.writing import write_report

        options: dict[str, Any] = {"top": top, "alpha": alpha, "tables": tables, "drugs": drugs, "inputs": inputs}
        return write_report(self.grid, path, title=title, narrative=narrative or {}, **options)

    def status(self) -> pd.DataFrame:
        """Count each model's tasks, and those that are stored or failed. Nothing runs."""
        return progress.status(self.grid)

    def failures(self) -> pd.DataFrame:
        """Return the labels and the error of each task that failed when it last ran."""
        return progress.failures(self.grid)

    def skipped(self) -> pd.DataFrame:
        """Return the drugs that cannot be modelled, and why."""
        return progress.skipped(self.grid)

    def roles(self) -> pd.DataFrame:
        """Return each line's role in each split: ``train``, ``validation``, ``test`` or ``unused``."""
        return progress.roles(self.grid)

    def openings(self) -> pd.DataFrame:
        """Return each opening of a test set that the store has recorded."""
        return StoredResults(self.grid.store).openings()

    def to_vflow(self, metric: str | Iterable[str] | None = None) -> dict[Any, Any]:
        """Return validation scores as a vflow dict, for ``dict_to_df``, ``stability_report`` and their like.

        The default metric is ``r2``, or ``auroc`` for a binary outcome.
        """
        metric = scores.headline(self.grid) if metric is None else metric
        return as_vflow(self.grid.axes, self.scores(), [metric] if isinstance(metric, str) else list(metric))


def _as_list(labels: Labels) -> list[str] | None:
    return None if labels is None else [labels] if isinstance(labels, str) else list(labels)
