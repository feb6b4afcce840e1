import pytest
from sklearn.linear_model import Ridge

import pcs_drug as pcs


def test_vset_takes_what_vflow_rejects_and_keeps_the_reason(small):
    views = pcs.vset("view", ["rna", ("rna", "protein")], why="Joining may help.")
    study = pcs.Study(small, views=views, preprocessing=pcs.vset("prep", {"none": None}), models=Ridge())
    assert study.scores()["view"].unique().tolist() == ["rna", "rna+protein"]
    assert study.select(views="rna").views.why == "Joining may help."


def test_a_view_uses_the_lines_that_it_has_unless_views_are_compared_or_joined(small):
    data = pcs.Dataset({"rna": small.omics["rna"], "protein": small.omics["protein"].iloc[::2]}, small.response)

    def lines(views):
        return pcs.Study(data, views=views, models=Ridge()).scores().groupby("view")["n_lines"].max()

    own = lines(pcs.views(data, joined=True))
    assert own["rna"] > own["protein"] == own["joined"]
    assert set(lines(pcs.views(data, common_lines=True))) == {own["protein"]}


def test_gene_sets_skip_a_view_that_they_miss_and_refuse_data_that_they_miss(small):
    study = pcs.Study(small, models={"sgsr": pcs.models.SGSR({"a": ["GENE001", "GENE002"]})})
    assert set(study.scores()["view"]) == {"rna"}
    assert study.skipped()["view"].tolist() == ["protein"]
    with pytest.raises(pcs.InputError, match=r"'7105'.*'PROT001'"):
        pcs.Study(small, models={"sgsr": pcs.models.SGSR({"a": ["7105", "64102"]})})


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda data: pcs.bootstrap(0), "at least 1"),
        (lambda data: pcs.subsample(3, fraction=2), "fraction"),
        (lambda data: pcs.noise(3, features=0), "positive"),
        (lambda data: pcs.splits(validation=0.6, test=0.5), "leave lines to train on"),
        (lambda data: pcs.kfold(1), "at least 2"),
        (lambda data: pcs.vset("model", {}), "at least one choice"),
        (lambda data: pcs.vset("model", [Ridge(), Ridge()]), "same text"),
        (lambda data: pcs.Study(data, views="mirna"), "among"),
        (lambda data: pcs.Study(data, models={"m": Ridge}), "estimator instance"),
        (lambda data: pcs.Study(data, preprocessing={"p": 3}), "transformer"),
        (lambda data: pcs.Study(data, preprocessing={"p": {"RNA": pcs.Log()}}), "the tables are"),
        (lambda data: pcs.Study(data, perturbations=100), "bootstrap"),
        (lambda data: pcs.Study(data, perturbations=[pcs.bootstrap(1), pcs.bootstrap(2)]), "share a label"),
        (lambda data: pcs.Study(data).select(drugs="Aspirin"), "Aspirin"),
        (lambda data: pcs.Study(data).select(models="svm"), "no choice"),
        (lambda data: pcs.Study(data, splits=pcs.kfold(test=0)).test(), "no test set"),
        (lambda data: pcs.Study(data.response), "Dataset"),
    ],
)
def test_a_wrong_declaration_is_refused_before_anything_runs(small, declare, message, fitted):
    with pytest.raises(pcs.InputError, match=message):
        declare(small)
    assert not fitted


def test_a_choice_keeps_its_own_reason_and_author_when_it_joins_a_protocols(small):
    given = {"perturbations": {"mine": lambda X, y: (X, y)}, "preprocessing": pcs.vset("p", {"levels": None}, "Raw.")}
    study = pcs.discover(small, **given)
    axis = study.grid.axes.perturbation
    assert axis.users_choices == ["mine"]
    assert axis.reasons["mine"] == ("", "user") and axis.reasons["bootstrap 1"].by == "default"
    assert axis.why.endswith("For 'mine': No reason given.")
    assert study.select(perturbations="mine").grid.axes.perturbation.why == ""
    steps = study.grid.axes.preprocessing
    assert list(steps.choices) == ["levels", "ranks"] and steps.reasons["levels"] == ("Raw.", "user")


def test_what_an_axis_declares_outlasts_joining_and_narrowing(small):
    mine = pcs.bootstrap(3)
    axes = (
        pcs.discover(small, perturbations=mine, models={"lasso": pcs.models.LassoCV()}).select(models="lasso").grid.axes
    )
    assert len(axes.perturbation.choices) == 3
    assert not axes.scope.each_split and not axes.has_signature
    assert pcs.Study(small, perturbations=mine).grid.axes.scope.each_split
    more = pcs.protocols.stadrip_models() | {"ridge": pcs.models.RidgeCV()}
    assert pcs.stadrip(small, models=more).grid.axes.signature_models == ["lasso_escv", "elastic_net", "random_forest"]


def test_a_papers_departure_is_recorded_only_while_its_choice_is_in_use(small):
    def topics(**options):
        return {decision.topic for decision in pcs.stadrip(small, as_published=True, **options).grid.decisions}

    assert topics() == {"inner folds", "ESCV", "PC-index", "WPC weights"}
    assert topics() - topics(perturbations=pcs.bootstrap(2)) == {"inner folds"}
