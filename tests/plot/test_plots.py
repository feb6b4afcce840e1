from io import BytesIO
from itertools import pairwise

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression

import pcs_drug as pcs
from pcs_drug import plot

BAD = r"$\bad$|<script>"


@pytest.fixture(autouse=True)
def closed_figures():
    with plt.ioff():
        yield
    plt.close("all")


@pytest.fixture(scope="module")
def study(small):
    omics = {"protein": small.omics["protein"].add_prefix(r"$\x$")}
    data = pcs.Dataset(
        omics, small.response.rename(columns={"MarkerDrug1": BAD}), small.samples.replace("tissue_A", BAD)
    )
    models = {BAD: pcs.models.LassoCV(), "_forest": pcs.models.RandomForest(10)}
    return pcs.Study(data, models=models, perturbations=pcs.bootstrap(5))


def many_scores(n_drugs):
    labels = [[f"Drug {n}" for n in range(n_drugs)], ["rna"], ["a", "b"], ["lasso", "forest"]]
    table = pd.MultiIndex.from_product(labels, names=["drug", "view", "split", "model"]).to_frame(index=False)
    return table.assign(r2=np.random.default_rng(0).uniform(size=len(table)), tissue_baseline_r2=0.1)


def texts(labels):
    return [label.get_text() for label in labels]


def boxes(ax):
    return [path.get_extents() for each in ax.findobj(PolyCollection) for path in each.get_paths()]


@pytest.mark.parametrize(
    "draw",
    [
        lambda study, ax: plot.scores(study.scores(), ax=ax),
        lambda study, ax: plot.specification_curve(study.scores(), drug=BAD, ax=ax),
        lambda study, ax: plot.stability(study, BAD, ax=ax),
        lambda study, ax: plot.signature(study.findings(alpha=None), ax=ax),
        lambda study, ax: plot.marker(study, BAD, r"$\x$PROT001", ax=ax),
        lambda study, ax: plot.predictions(study.predictions(), BAD, ax=ax),
        lambda study, ax: plot.sgsr_path(
            pd.DataFrame({"drug": [BAD], "summary": [{"sets": [BAD], "errors": [2, 1]}]}), ax=ax
        ),
        lambda study, ax: plot.grid(study, ax=ax),
        lambda study, ax: plot.evidence(study, BAD, ax=ax),
        lambda study, ax: plot.survival(study, ax=ax),
        lambda study, ax: plot.survival(study, BAD, study.findings()["feature"][0], ax=ax),
    ],
)
def test_a_plot_draws_on_the_given_axes_and_keeps_names_as_text(study, draw):
    ax, settings, figures = Figure().subplots(), matplotlib.rcParams.copy(), plt.get_fignums()
    assert draw(study, ax) is ax
    ax.figure.savefig(BytesIO(), format="pdf")  # as mathematics, the names would not parse
    assert any(BAD in text.get_text() for text in ax.findobj(matplotlib.text.Text))
    assert dict.__eq__(matplotlib.rcParams, settings)
    assert plt.get_fignums() == figures


@pytest.mark.parametrize("n_drugs", [3, 300])
def test_labels_neither_collide_nor_leave_the_figure(n_drugs):
    table = many_scores(n_drugs)
    findings = table.drop_duplicates("drug").assign(feature=lambda rows: "Gene of " + rows["drug"])
    for ax in (plot.scores(table), plot.specification_curve(table), plot.signature(findings)):
        ax.figure.draw_without_rendering()
        for labels in (ax.get_yticklabels(), ax.get_xticklabels()):
            boxes = [label.get_window_extent() for label in labels]
            assert not any(a.overlaps(b) for a, b in pairwise(boxes))
        assert all(ax.figure.bbox.padded(1).contains(*corner) for corner in ax.get_tightbbox().corners())


def test_scores_put_each_point_in_its_drugs_row():
    table = many_scores(4)
    ax = plot.scores(table)
    expected = table[table["model"] == "lasso"].groupby("drug")["r2"].mean()[texts(ax.get_yticklabels())]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.column_stack([expected, range(4)]))
    assert texts(ax.get_legend().get_texts()) == ["lasso", "forest", "tissue mean"]


def test_the_specification_curve_marks_the_choices_of_each_point():
    table = many_scores(2)
    ax = plot.specification_curve(table)
    means = table.groupby(["split", "model"])["r2"].mean().sort_values()
    np.testing.assert_allclose(ax.lines[0].get_ydata(), means)
    row = ax.get_yticks()[texts(ax.get_yticklabels()).index("model: forest")]
    (marks,) = (line for line in ax.lines if line.get_ydata()[0] == row)
    assert list(marks.get_xdata()) == [place for place, (_, model) in enumerate(means.index) if model == "forest"]


def test_stability_sets_the_signature_in_bold(study):
    labels = plot.stability(study, BAD).get_yticklabels()
    findings = study.select(drugs=BAD).signature()["feature"].tolist()
    assert texts(label for label in labels if label.get_fontweight() == "bold") == findings != []


def test_the_signature_pairs_drugs_features_and_directions():
    rows = [("A", "MET", "resistant"), ("B", "EGFR", "sensitive"), ("C", "EGFR", "resistant")]
    ax = plot.signature(pd.DataFrame(rows, columns=["drug", "feature", "direction"]).assign(view="rna"))
    drugs, features = texts(ax.get_xticklabels()), texts(ax.get_yticklabels())
    drawn = [(drugs[int(x)], features[int(y)], line.get_label()) for line in ax.lines for x, y in line.get_xydata()]
    assert sorted(drawn) == rows


def test_a_marker_is_shown_on_development_lines_only(study):
    ax = plot.marker(study, BAD, r"$\x$PROT001")
    drawn = np.vstack([line.get_xydata() for line in ax.lines if line.get_linestyle() == "None"])
    both = pd.concat([study.data.omics["protein"][r"$\x$PROT001"], study.data.response[BAD]], axis=1)
    expected = both[study.roles().iloc[:, 0].isin(["train", "validation"])].dropna()
    assert sorted(drawn.tolist()) == sorted(expected.to_numpy().tolist())


def test_evidence_shows_each_effect_and_interval_with_findings_in_bold(study):
    ax, table = plot.evidence(study, BAD, top=6), study.evidence(BAD).head(6)
    drawn = np.vstack([line.get_xydata() for line in ax.lines if line.get_linestyle() == "None"])
    np.testing.assert_allclose(drawn[np.argsort(drawn[:, 1]), 0], table["effect"])
    ends = sorted((y, low, high) for each in ax.collections for (low, y), (high, _) in each.get_segments())
    np.testing.assert_allclose(np.array(ends)[:, 1:], table[["lower", "upper"]])
    bold = [label.get_text() for label in ax.get_yticklabels() if label.get_fontweight() == "bold"]
    assert bold == study.findings().query("drug == @BAD")["feature"].tolist() != []


def test_survival_shows_a_findings_effect_under_every_choice(study):
    feature = study.findings()["feature"][0]
    ax, table = plot.survival(study, BAD, feature), study.survival().query("drug == @BAD and feature == @feature")
    (holding,) = (line for line in ax.lines if line.get_label() == "holds")
    np.testing.assert_allclose(np.sort(holding.get_xdata()), np.sort(table.query("holds")["effect"]))
    resamples = table.query("axis == 'perturbation'")["holds"]
    assert f"{resamples.sum()}/5" in texts(plot.survival(study).texts)


def test_mutations_get_boxes_and_responders_get_shares_and_auroc(small):
    mutant = small.omics["protein"].iloc[:, [0]].gt(0).astype(float).set_axis(["KRAS"], axis=1)
    y, omics = small.response["MarkerDrug1"].dropna(), {"mutations": mutant, "protein": small.omics["protein"]}
    ax = plot.marker(pcs.Study(pcs.Dataset(omics, y), splits=pcs.splits(test=0)), "MarkerDrug1", "KRAS")
    groups = [y[mutant["KRAS"].reindex(y.index) == level] for level in (0, 1)]
    assert texts(ax.get_xticklabels()) == [f"wild type\n{len(groups[0])} lines", f"mutant\n{len(groups[1])} lines"]
    np.testing.assert_allclose([box.ymin for box in boxes(ax)], [own.quantile(0.25) for own in groups])

    study = pcs.Study(pcs.Dataset(omics, y > y.median()), splits=pcs.splits(test=0), models=LogisticRegression())
    shares = [bar.height for bar in boxes(plot.marker(study, "MarkerDrug1", "KRAS"))]
    np.testing.assert_allclose(shares, [(own > y.median()).mean() for own in groups])
    ax = plot.scores(study.scores())
    assert (ax.get_xlabel(), texts(ax.get_legend().get_texts())[-1]) == ("AUROC", "mean")
    assert "probability" in plot.predictions(study.predictions()).get_ylabel()


def test_a_tissue_keeps_its_colour_whichever_lines_are_drawn(small):
    lacking = small.omics["protein"][small.samples["tissue"] != "tissue_A"]
    study = pcs.Study(pcs.Dataset({"all": small.omics["protein"], "some": lacking}, small.response, small.samples))
    whole, part = (
        {line.get_label(): line.get_color() for line in plot.marker(study, "MarkerDrug1", "PROT001", view=view).lines}
        for view in ("all", "some")
    )
    assert part.items() < whole.items()
    assert len(set(whole.values())) == len(whole)


@pytest.mark.filterwarnings("error:Glyph")
def test_a_letter_that_the_font_lacks_comes_from_another():
    name = "\N{SCRIPT SMALL G}\N{CIRCLED LATIN CAPITAL LETTER A}"  # matplotlib's STIX has them, and DejaVu Sans not
    table = pd.DataFrame({"drug": [name], "view": "rna", "model": name, "r2": 0.1})
    plot.scores(table).figure.savefig(BytesIO(), format="png")


def test_predictions_for_new_lines_come_with_their_intervals():
    new = pd.DataFrame({"cell_line": ["a", "b"], "drug": "A", "prediction": [1, 2], "lower": [0, 1], "upper": [3, 4]})
    ax = plot.predictions(new, observed=pd.DataFrame({"A": {"b": 2.5, "c": 9.0}}))
    assert [segment.tolist() for segment in ax.collections[0].get_segments()] == [[[2.5, 1], [2.5, 4]]]


def test_pooled_drugs_are_said_to_be_pooled(study):
    assert plot.predictions(study.predictions()).get_title().startswith(f"{len(study.drugs)} drugs, whose")
    assert plot.predictions(study.predictions(), BAD).get_title() == BAD


def test_empty_results_are_said_to_be_empty(study):
    assert texts(plot.signature(study.signature()[:0]).texts) == ["No finding"]
    assert texts(plot.scores(study.scores()[:0]).texts) == ["No scores"]
    assert texts(plot.sgsr_path(study.summaries()).texts) == ["No SGSR fit accepted a gene set"]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda study: plot.scores(study), "table like that of scores"),
        (lambda study: plot.scores(study.scores(), "auc"), "lacks the columns"),
        (lambda study: plot.scores(study.scores(), view="rna"), "view must be one of"),
        (lambda study: plot.marker(study, BAD, "EGFR"), "no feature 'EGFR'"),
        (lambda study: plot.stability(study, "Aspirin"), "Aspirin"),
        (lambda study: plot.evidence(study, "Aspirin"), "Aspirin"),
        (lambda study: plot.survival(study, BAD, "EGFR"), "feature must be one of"),
        (lambda study: plot.grid(study.scores()), "takes a Study"),
        (lambda study: plot.stability(pcs.Study(pcs.datasets.simulate()), "NoiseDrug1"), "Say which view"),
    ],
)
def test_bad_arguments_are_explained(study, draw, message):
    with pytest.raises(pcs.InputError, match=message):
        draw(study)
