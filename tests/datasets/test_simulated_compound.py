import pandas as pd
import pytest

from pcs_drug.datasets import simulate_compound
from pcs_drug.errors import InputError


def test_the_compound_was_tried_on_part_of_the_reference_lines():
    job = simulate_compound(50, 120, 80)
    assert len(job.data.lines) == 50
    assert sorted([*job.data.lines, *job.untested.index]) == list(job.reference.lines)
    assert list(job.drug_info.index) == list(job.reference.drugs)


def test_the_planted_markers_hold_on_the_untested_lines():
    job = simulate_compound()
    for marker in job.markers.itertuples():
        assert job.untested.corr(job.reference.omics[marker.view][marker.feature]) < -0.25


def test_the_seed_decides_the_data():
    first, again, other = (simulate_compound(30, 40, 60, seed=seed).data for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first.response, again.response)
    assert first.fingerprints != other.fingerprints


def test_the_reference_cannot_be_smaller_than_the_study():
    with pytest.raises(InputError, match="n_reference_lines must be a whole number of at least 200"):
        simulate_compound(n_reference_lines=100)
