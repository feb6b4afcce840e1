import re
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Lasso
from sklearn.neighbors import KNeighborsRegressor

import pcs_drug as pcs
from pcs_drug.report import outline, verdicts
from pcs_drug.report.document import Paragraph
from pcs_drug.report.gathering import Evidence
from pcs_drug.report.rendering import as_markdown
from pcs_drug.report.targets import targets
from pcs_drug.wording import number
from tests.report.pages import parts, read, words


class Fussy(Lasso):
    def fit(self, X, y):
        if len(y) <= 60:
            raise ValueError("Too few lines")
        return super().fit(X, y)


def said(study, alpha=0.1):
    """The words of a report, without the cost of its figures."""
    document = outline.compose(Evidence(study.grid, 10, alpha), "Title", {})
    return words(MarkdownIt().enable("table").render(as_markdown(document, {})))


def test_it_opens_with_the_findings_and_shows_the_signature_too(written, names):
    study, folder = written
    text, findings = read(folder / "report.html"), study.findings()
    opening = text[text.index("PCS documentation") : text.rindex("1. Domain question")]
    assert f"{len(findings)} findings for 1 of the 3 drugs, at a false discovery rate of 10%" in opening
    assert re.search(rf"{re.escape(names['gene'])} (or .*? )?high: sensitive", opening)
    assert "No marker of the response to NoiseDrug1 was found" in opening
    assert findings.attrs["null"] in opening
    assert f"Of these, {len(study.signature())} pass a null check" in text
    assert "only 5 perturbations" in text


def test_a_drug_has_one_score_and_one_verdict_wherever_it_is_named(written, names):
    study, folder = written
    text, checked = read(folder / "report.html"), study.screening()
    for drug, verdict in [(names["drug"], "better"), ("NoiseDrug1", "not clearly better")]:
        best = checked[checked["drug"] == drug].nlargest(1, "r2").iloc[0]
        lines = study.data.response.loc[study.roles().iloc[:, 0] == "validation", drug].count()
        figures = rf"{number(best['r2'])} \S+ \S+ ± \S+ {verdict}"
        assert re.search(rf"{re.escape(drug)} {lines} {best['model']} the (tissue )?mean {figures}", text)
        assert re.search(rf"\({best['model']}\) is {verdict} than [^:]*: R² {number(best['r2'])} against", text)


@pytest.mark.parametrize(
    ("r2", "over_mean", "over_tissue", "verdict", "baseline"),
    [
        (0.3, 0.3, 0.2, "better", "the tissue mean"),
        (0.3, 0.3, -0.2, "worse", "the tissue mean"),
        (0.01, 0.015, 0.2, "not clearly better", "the mean"),
        (0.01, 0.03, 0.2, "better, but weak", "the mean"),
    ],
)
def test_a_model_is_judged_against_its_best_baseline(declare, r2, over_mean, over_tissue, verdict, baseline):
    labels = {"drug": ["NoiseDrug1"], "view": "protein", "model": "lasso", "r2": r2}
    gains = {"gain": over_mean, "gain_se": 0.01, "tissue_gain": over_tissue, "tissue_gain_se": 0.01}
    table = verdicts.prediction_table(declare().grid, pd.DataFrame(labels | gains), pd.DataFrame(labels))
    assert table[["verdict", "baseline"]].to_numpy().tolist() == [[verdict, baseline]]


def test_it_has_every_part_and_marks_what_is_weak(written):
    _, folder = written
    page, text = (folder / "report.html").read_text(encoding="utf-8"), read(folder / "report.html")
    anchors = ["findings", "question", "collection", "cleaning", "exploration", "modelling", "interpretation"]
    assert [anchor for anchor in re.findall(r'<section id="(.*?)"', page) if anchor in anchors] == anchors
    assert not re.search(
        r"</h\d>\s*</section>|\bnan\b", re.sub(r'"data:.*?"|data-export=".*?"', "", page.partition("</main>")[0])
    )
    for expected in [
        "Not perturbed",
        "No reason given",
        "neighbours Prediction only",
        "No opening is recorded",
        "did not log",
    ]:
        assert expected in text
    assert str(folder) not in page


def test_tables_are_the_studys_own_with_every_model_of_the_check(written):
    study, folder = written
    files = {path.stem: pd.read_csv(path) for path in folder.glob("*.csv")}
    answers = {"markers", "similar_drugs", "indications", "cutoffs", "prevalence", "lines_to_test"}
    always = {"scores", "screening", "comparison", "stability", "candidates", "signature", "sensitivity", "decisions"}
    assert set(files) == {*always, *answers, "roles", "survival"}
    assert set(folder.glob("*.csv")) < set(targets(folder / "report.html", folder))
    assert len(files["scores"]) == 9 > len(study.scores())
    for name, table in {"signature": study.findings(), "screening": study.screening()}.items():
        columns = table.columns[(table != "").all()]
        pd.testing.assert_frame_equal(files[name][columns], table[columns], check_dtype=False)
    calls = files["decisions"].set_index("topic")["perturbed"]
    assert calls[["model", "perturbation"]].all()
    assert not calls[["split", "adjustment", "response", "screen", "signature size", "null check"]].any()
    stable = study.stability().query("score > 0").reset_index(drop=True)
    pd.testing.assert_frame_equal(files["stability"], stable, check_dtype=False)


def test_markdown_says_what_the_page_says_and_keeps_names_as_text(written, names):
    _, folder = written
    source = (folder / "my report.md").read_text(encoding="utf-8")
    from_markdown = words(MarkdownIt().enable("table").render(source))
    page = parts(folder / "report.html")
    printed = re.sub(r'<details class="unprinted">.*?</details>', "", page["markup"].partition("<main>")[2], flags=re.S)
    printed = re.sub(r'<p class="words">.*?</p>', "", printed)
    sentences = map(words, re.findall(r"<(?:p|li|tr)\b.*?</(?:p|li|tr)>", printed.partition("</noscript>")[2], re.S))
    assert [sentence for sentence in sentences if sentence not in from_markdown] == []
    assert all(name in from_markdown for name in names.values())
    assert "<script" not in source
    assert not re.search(r"(?<!\\)\$", source)
    figures = re.findall(r"^!\[.*\]\((.*)\)$", source, flags=re.M)
    assert len(figures) > printed.count("<figure") > 5
    assert all((folder / unquote(link)).read_bytes().startswith(b"\x89PNG") for link in figures)


def test_no_number_or_figure_depends_on_the_test_lines(written, declare, screen, tmp_path):
    study, folder = written
    test = study.roles().iloc[:, 0] == "test"
    response, proteins = screen.response.copy(), screen.omics["protein"].copy()
    response[test], proteins[test] = 8 - response[test], 5 - proteins[test]
    other = declare({"protein": proteins}, response, store=tmp_path / "results.pcs").screen()
    ours, theirs = parts(folder / "report.html"), parts(other.report(tmp_path / "report.html"))
    for page in (ours, theirs):
        page["markup"] = (
            page["markup"].partition('<section id="question">')[0].partition("</header>")[2]
            + (page["markup"].partition('<section id="collection">')[2])
        )
    for name in ours:
        assert len(ours[name]) > 1000
        assert re.sub(r"[0-9a-f]{64}", "", str(ours[name])) == re.sub(r"[0-9a-f]{64}", "", str(theirs[name]))
    assert study.openings().empty
    assert other.openings().empty


def test_only_scores_that_an_opening_showed_are_repeated(declare, fitted, tmp_path):
    study = declare()
    shown = study.select(drugs="TissueDrug1", models="lasso").test()
    fitted.clear()
    evidence = Evidence(study.grid, 10, None)
    pd.testing.assert_frame_equal(evidence.fits.test_scores.drop(columns="validation_r2"), shown)
    validated = study.select(drugs="TissueDrug1", models="lasso").scores()["r2"].item()
    text = read(study.select(drugs="TissueDrug1").report(tmp_path / "report.html", alpha=None, tables=tmp_path))
    assert f"mean R² of {number(shown['r2'].item())}, against {number(validated)}" in text
    assert pd.read_csv(tmp_path / "openings.csv")["drugs"].tolist() == ["TissueDrug1"]
    assert "test" not in {purpose for purpose, *_ in fitted}
    assert len(study.openings()) == 1
    assert f"{study.openings()['time'].item()} {(study.roles() == 'test').sum().sum()} TissueDrug1 lasso" in text


def test_it_claims_no_check_that_did_not_run(declare):
    text = said(declare().select(drugs="NoiseDrug1"), alpha=None)
    assert "no error rate holds" in text
    assert "false discovery rate of" not in text
    assert "pass a null check" not in text
    text = said(declare().select(drugs="NoiseDrug1").screen())
    assert "There is no signature, and no null check was run" in text
    assert "shuffled within tissue" not in text


@pytest.mark.filterwarnings("ignore:.*tasks failed")
def test_failures_are_listed_without_the_machines_paths(declare, broken, tmp_path):
    text = read(declare(models={"broken": broken}).report(tmp_path / "report.html", tables=tmp_path))
    assert "No model could be fitted" in text
    assert "Cannot open 'weights.bin'" in text
    assert "secret" not in text + (tmp_path / "failures.csv").read_text()
    declare(models={"mended": DummyRegressor()}).screen().report(tmp_path / "report.html", tables=tmp_path)
    assert "than a baseline without omics for 0 of 3 drugs" in read(tmp_path / "report.html")
    assert not (tmp_path / "failures.csv").exists()


@pytest.mark.filterwarnings("ignore:No tissues are known")
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (
            lambda data, names: {
                "omics": {"one": data.omics["protein"][[names["gene"]]]},
                "samples": None,
                "splits": pcs.splits(test=0),
                "models": {"lasso": Lasso(0.05)},
            },
            ["No tissues are known", "has no test set", "1 finding for"],
        ),
        (
            lambda data, names: {
                "preprocessing": {"pca": PCA(15)},
                "models": {"lasso": Lasso(0.01), "neighbours": KNeighborsRegressor()},
            },
            ["No model that ranks features", "lasso Prediction only", "PCA(n_components=15)"],
        ),
        (
            lambda data, names: {
                "omics": {"all": data.omics["protein"], "some": data.omics["protein"][:150]},
                "views": {"all": "all", "both": ("all", "some")},
                "models": {"lasso": Lasso(0.05)},
            },
            ["scored on different lines", "In both, features are scaled"],
        ),
        (
            lambda data, names: {"splits": pcs.leave_tissue_out(data), "models": {"lasso": Lasso(0.05)}},
            ["A line counts once", "Split (user)"],
        ),
        (
            lambda data, names: {
                "models": {"lasso": Lasso(0.05)},
                "responses": {"plain": None, "high": lambda y: y > y.median()},
                "adjustments": {"none": None, "with age": "age"},
                "samples": data.samples.assign(age=np.random.default_rng(0).normal(size=len(data.lines))),
                "perturbations": [pcs.bootstrap(2), pcs.vset("perturbation", {"half": lambda X, y: (X[::2], y[::2])})],
            },
            ["Perturbation: bootstrap", "Perturbation: half", "Adjustment (user) 2 choices tried", "Baseline AUROC"],
        ),
    ],
    ids=[
        "one feature, model and tissue",
        "prediction only",
        "views on different lines",
        "unseen tissues",
        "every axis",
    ],
)
def test_unusual_studies_say_what_they_are(declare, screen, names, tmp_path, changes, expected):
    study = declare(response=screen.response[names["drug"]], **changes(screen, names))
    text = read(study.report(tmp_path / "report.html", tables=tmp_path))
    assert [sentence for sentence in expected if sentence not in text] == []


@pytest.mark.filterwarnings("ignore:.*tasks failed")
def test_a_model_that_fails_on_some_perturbations_is_still_drawn(declare, names):
    perturbations = {"1": lambda X, y: (X[:60], y[:60]), "2": lambda X, y: (X, y)}
    study = declare(perturbations=perturbations, models={"lasso": Lasso(0.05), "fussy": Fussy(0.05)})
    ax = pcs.plot.stability(study, names["drug"], ax=Figure().subplots())
    assert set(study.failures()["model"]) == {"fussy"}
    assert {"lasso", "fussy"} == {text.get_text().split()[0] for text in ax.get_xticklabels()}


def test_drugs_without_enough_responses_are_accounted_for(declare, screen, names, tmp_path):
    roles, y = declare().roles().iloc[:, 0], screen.response[names["drug"]]
    response = {"untrained": y.where(roles != "train"), "unscored": y.where(roles != "validation"), "flat": y * 0}
    samples = screen.samples.assign(split=roles)[roles != "unused"]
    study = declare(response=response, samples=samples, models={"lasso": Lasso(0.05)})
    text = read(study.screen().report(tmp_path / "report.html"))
    assert "No model could be fitted on protein" in text
    assert "Prediction from protein cannot be scored" in text
    assert "fewer than 8 training lines" in text
    assert "flat all all" in text


def test_pathways_are_reported(tmp_path):
    size = {"n_drugs": 4, "n_genes": 200, "n_proteins": 4}
    models = {"sgsr": pcs.models.SGSR(pcs.datasets.simulated_gene_sets(**size))}
    study = pcs.Study(pcs.datasets.simulate(**size), views="rna", models=models, perturbations=pcs.subsample(3, 0.9))
    text = read(study.select(drugs="PathwayDrug1").report(tmp_path / "report.html", tables=tmp_path))
    assert "PathwayDrug1 PLANTED_PATHWAY 100%" in text
    assert "Lines with high PLANTED_PATHWAY (sgsr in rna) are more" in text
    assert "SGSR's path" in text
    assert pd.read_csv(tmp_path / "pathways.csv")["gene_set"][0] == "PLANTED_PATHWAY"


def test_a_new_section_is_one_line(declare, monkeypatch):
    monkeypatch.setitem(outline.SECTIONS, "size", ("Size", lambda evidence: [Paragraph(f"{len(evidence.views)} view")]))
    assert "Size 1 view" in said(declare(models=DummyRegressor()))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("report.pdf", {}, "ends in .html or .md"),
        ("file/deeper/report.md", {}, "a file is in its place"),
        ("report.html", {"narrative": {"methods": "Text."}}, "no section 'methods'.*'modelling'"),
        ("report.html", {"narrative": "Text."}, "dict of text by section"),
        ("report.html", {"drugs": ["NoiseDrug1"]}, "target and pathway"),
        ("report.html", {"top": 0}, "top must be"),
        ("report.html", {"alpha": 5}, "alpha must be"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_fitted(declare, fitted, tmp_path, name, options, message):
    (tmp_path / "file").touch()
    with pytest.raises(pcs.InputError, match=message):
        declare().report(tmp_path / name, **options)
    assert not fitted
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_a_users_file_is_not_replaced_nor_is_an_input(declare, fitted, tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(pcs.InputError, match="did not write it"):
        declare().report(tmp_path / "report.html", tables=tmp_path)
    assert not fitted
    study, out = declare(models=DummyRegressor()), tmp_path / "out"
    study.report(out / "report.html", tables=out)
    with pytest.raises(pcs.InputError, match="is an input"):
        study.report(out / "report.html", tables=out, inputs=[out / "roles.csv"])
    assert (tmp_path / "scores.csv").read_text() == "mine"
