import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Lasso
from sklearn.neighbors import KNeighborsRegressor

import pcs_drug as pcs

DRUG = "<script>alert(1)</script> $a|b$"
GENE = r"$\bad$|<b>*g*</b>"
NOTE = "<script>alert(2)</script> costs $5 | $6, [not](a-link) &amp;"


@pytest.fixture(scope="session")
def names():
    return {"drug": DRUG, "gene": GENE, "note": NOTE}


@pytest.fixture(scope="session")
def screen():
    """Proteins, with a drug that two markers drive, one that the tissue drives and one that nothing does."""
    data, planted = pcs.datasets.simulate(n_genes=10, n_proteins=20), pcs.datasets.planted_markers(240, 6, 10, 20)
    marker = planted.query("drug == 'MarkerDrug1' and view == 'protein' and direction == 'sensitive'")["feature"].item()
    response = data.response[["MarkerDrug1", "TissueDrug1", "NoiseDrug1"]].rename(columns={"MarkerDrug1": DRUG})
    samples = data.samples.replace({"tissue_A": r"_$\lung$"})
    return pcs.Dataset(
        {"protein": data.omics["protein"].rename(columns={marker: GENE})}, response, samples, measure="ActArea"
    )


@pytest.fixture(scope="session")
def declare(screen):
    """Return a function that declares a quick study, of `screen` or of it with some parts replaced."""

    def declare(omics=None, response=None, samples=screen.samples, **options):
        response = screen.response if response is None else pd.DataFrame(response)
        data = pcs.Dataset(omics or screen.omics, response, samples, measure="ActArea")
        models = {"lasso": Lasso(0.05), "net": pcs.models.ElasticNetCV(), "neighbours": KNeighborsRegressor()}
        # At seed 0 the tissue's drug has a chance finding, and the tests need a drug without any.
        defaults = {"models": models, "perturbations": pcs.bootstrap(5), "progress": False, "seed": 1}
        return pcs.Study(data, **defaults | options)

    return declare


@pytest.fixture(scope="session")
def written(declare, tmp_path_factory):
    """A screened study, and the folder with its report in both formats and its tables."""
    folder = tmp_path_factory.mktemp("written")
    study = declare(store=folder / "results.pcs").screen()
    options = {"title": NOTE, "narrative": {"question": f"{NOTE}\n\n1. A second paragraph."}}
    study.report(folder / "report.html", tables=folder, **options)
    study.report(folder / "my report.md", **options)
    return study, folder


class Broken(DummyRegressor):
    def fit(self, X, y):
        raise OSError("Cannot open '/home/someone/secret/weights.bin'")


@pytest.fixture(scope="session")
def broken():
    return Broken()


@pytest.fixture(scope="session")
def panel():
    """Two tables, with awkward names. RNA predicts Lapatinib far better than the events, which mark it too."""
    rng, lines = np.random.default_rng(0), pd.Index([f"line {n}" for n in range(200)])
    tissue = rng.choice(["lung", "皮膚", "</svg><b>bone"], 200, p=[0.5, 0.3, 0.2])
    genes = [GENE, "AR", "ARAF", "PARP1", "ERBB2 (2064)", "GRB7", "=1+1", *(f"G{n}" for n in range(13))]
    rna = pd.DataFrame(rng.normal(size=(200, 20)), lines, genes)
    rna["GRB7"] = rna["ERBB2 (2064)"] + 0.4 * rna["GRB7"]
    events = pd.DataFrame(rng.random((200, 3)) < 0.2, lines, ["BRAF_mut", "TP53_mut", "ERBB2_gain"]).astype(float)
    batch = rng.integers(2, size=200)
    rna["G0"] += 3 * batch
    signals = {
        DRUG: 2 * rna[GENE] + rna["=1+1"],
        "Lapatinib": 3 * rna["ERBB2 (2064)"] + 2 * events["BRAF_mut"],
        "17-AAG": 3 * batch + 3 * rna["G1"] * (tissue == "lung"),
        "薬": np.zeros(200),
    }
    response = pd.DataFrame(signals, lines) + rng.normal(size=(200, 4)) / 2
    samples = pd.DataFrame({"tissue": tissue, "batch": np.array(["a", "b"])[batch]}, lines)
    return pcs.Dataset({"rna": rna, "events": events}, response.assign(flat=1.0), samples, measure="ActArea")


@pytest.fixture(scope="session")
def explored(panel, broken, tmp_path_factory):
    """A `discover` study with failed tasks and an opened test set, and its page."""
    folder = tmp_path_factory.mktemp("explored")
    options = {"perturbations": pcs.bootstrap(5), "splits": pcs.kfold(2, test=0.25), "models": {"broken": broken}}
    study = pcs.discover(panel, progress=False, **options)
    drugs = pd.DataFrame({"target": ["EGFR, ERBB2", "ERBB2"], "pathway": "RTK", "synonyms": ["Tykerb", None]})
    with warnings.catch_warnings(action="ignore"):
        study.test()
        page = study.report(
            folder / "report.html",
            title=NOTE,
            narrative={"question": NOTE},
            drugs=drugs.set_axis(["Lapatinib", "17AAG"]),
            tables=folder,
        )
        return study.findings(), study, page


@pytest.fixture(scope="session")
def briefed(tmp_path_factory):
    """One compound beside a reference, and its page."""
    job, folder = pcs.datasets.simulate_compound(n_genes=200), tmp_path_factory.mktemp("briefed")
    drug_info = pd.concat([job.drug_info, pd.DataFrame({"target": ["GENE001, NOTHING"]}, job.data.drugs)])
    options = {"perturbations": pcs.bootstrap(5), "splits": pcs.kfold(2, test=0), "progress": False}
    study = pcs.discover(job.data, reference=job.reference, drug_info=drug_info, **options)
    return study, study.report(folder / "report.html", tables=folder)
