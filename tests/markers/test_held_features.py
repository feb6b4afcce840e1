"""A feature that an adjustment names is held fixed wherever a sample column is."""

import numpy as np
import pandas as pd
import pytest

from pcs_drug.errors import InputError
from tests.markers.screens import Screen


def driven(seed=0):
    """BRAF raises the response and g0, which itself lowers the response."""
    screen = Screen(240, seed=seed)
    screen.events["BRAF_mut"] = mutant = (screen.noise() > 0.3) * 1.0
    screen.rna["g0"] = 3 * mutant + screen.noise()
    screen.y["d0"] += 6 * mutant - screen.rna["g0"]
    names = [f"S{seed}-{n}" for n in range(240)]
    for table in (screen.events, screen.rna, screen.y, screen.samples):
        table.index = names
    return screen


@pytest.mark.parametrize("name", ["BRAF", "events:BRAF_mut"])
def test_it_gives_what_the_same_values_in_the_sample_table_give(name):
    screen = driven()
    as_feature = screen.study("rna", "events", adjust=name, test=0.25)
    screen.samples[name] = screen.events["BRAF_mut"]
    as_column = screen.study("rna", "events", adjust=name, test=0.25)
    for question in ("scores", "survival", "test", "findings"):
        pd.testing.assert_frame_equal(getattr(as_feature, question)(), getattr(as_column, question)())
    (finding,) = as_feature.findings().query("grade != 'tentative'").itertuples()
    assert (finding.feature, finding.direction, finding.test_holds) == ("g0", "resistant", True)
    assert finding.adjustment == f"tissue and {name}" and "adjusted_baseline_r2" in as_feature.scores()


def test_it_can_be_one_choice_among_others():
    study = driven().study("rna", "events", adjustments={"BRAF too": "BRAF_mut"})
    survival = study.survival().query("feature == 'g0' and axis == 'adjustment'")
    assert dict(zip(survival["choice"], survival["effect"] < 0, strict=True)) == {"tissue": False, "BRAF too": True}


def test_replication_holds_the_other_datasets_own_feature_fixed():
    study = driven().study("rna", "events", adjust="BRAF_mut", views="rna")
    other = driven(seed=1)
    assert study.replicate(other.data("rna", "events")).findings.query("feature == 'g0'")["holds"].all()
    with pytest.warns(UserWarning, match="no usable column 'BRAF_mut'"):
        assert not study.replicate(other.data("rna")).findings.query("feature == 'g0'")["holds"].any()


def test_lines_that_its_table_lacks_give_no_evidence():
    screen = driven()
    screen.events = screen.events[:225]
    assert screen.signals("rna", "events", adjust="BRAF_mut")["n_lines"].tolist() == [225]


def test_a_name_must_fit_one_feature():
    screen = driven()
    screen.rna["BRAF"] = np.arange(240.0)
    with pytest.raises(InputError, match=r"rna:BRAF.*events:BRAF_mut"):
        screen.study("rna", "events", adjust="BRAF")
    with pytest.raises(InputError, match="no table has such a feature"):
        screen.study("rna", "events", adjust="KRAS_mut")
