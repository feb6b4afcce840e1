import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import pcs_drug as pcs
from pcs_drug.errors import InputError
from tests.markers.compound.jobs import Job

PLOTS = ["similar_drugs", "indications", "cutoffs", "lines_to_test"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def study():
    job = pcs.datasets.simulate_compound(n_genes=60)
    return pcs.discover(job.data, reference=job.reference, drug_info=job.drug_info, progress=False)


def texts(ax):
    return [text.get_text() for text in ax.texts]


@pytest.mark.parametrize("name", PLOTS)
def test_each_draws_on_the_given_axes_and_names_the_drug(study, name):
    ax = plt.subplots()[1]
    assert getattr(pcs.plot, name)(study, ax=ax) is ax
    assert "NewCompound" in ax.get_title()
    assert ax.get_xlabel()


def test_the_pictures_show_the_tables(study):
    first = study.cutoffs().query("view == 'expression'").iloc[0]
    ax = pcs.plot.cutoffs(study, feature=first["feature"])
    assert f"above {first['cutoff']:.2f}" in ax.get_title()
    assert sum(len(line.get_xdata()) for line in ax.lines if line.get_marker() == "o") == first["n_lines"]
    assert sorted(texts(pcs.plot.lines_to_test(study))) == sorted(study.lines_to_test()["cell_line"])


def test_a_drug_without_answers_gets_pictures_that_say_so():
    study = Job(seed=1).study()
    assert pcs.plot.similar_drugs(study).get_title().startswith("Nothing is like")
    assert "None stands out" in pcs.plot.indications(study).get_title()
    for plot in (pcs.plot.cutoffs, pcs.plot.lines_to_test):
        assert "No marker was found" in texts(plot(study))[0]


def test_two_classes_get_bars_and_concentrations_a_log_scale():
    job = Job()
    response = job.y + 2 * job.omics["rna"]["g0"]
    job.y = 1.0 * (response > 0)
    assert pcs.plot.cutoffs(job.study("responder", reference=None)).get_ylabel() == "Share expected to respond"
    job.y = np.exp(-response)
    labels = [tick.get_text() for tick in pcs.plot.cutoffs(job.study("IC50", reference=None)).get_yticklabels()]
    assert {"0.1", "1", "10"} <= set(labels)


def test_with_several_drugs_one_must_be_named():
    job = Job()
    job.y = pd.DataFrame({"first": job.y, "second": job.noise()})
    study = job.study()
    with pytest.raises(InputError, match="Say which drug"):
        pcs.plot.indications(study)
    assert pcs.plot.indications(study, "SECOND").get_title().startswith("second by tissue")
