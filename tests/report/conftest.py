import pandas as pd
import pytest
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
