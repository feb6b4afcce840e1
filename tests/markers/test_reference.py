import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import pcs_drug as pcs
from pcs_drug.markers.discovery import Discovery
from tests.markers.screens import Screen

CLASS = ["d0", "d1", "d2"]


@pytest.fixture(scope="module")
def screen():
    """A reference of 20 drugs, of which three share a pathway that follows g0, and three follow g1."""
    screen = Screen(450, n_drugs=20, n_genes=1500)
    screen.pathway = screen.noise()
    screen.y[CLASS] += (0.8 * screen.rna["g0"] + screen.pathway).to_numpy()[:, None]
    screen.y[["d3", "d4", "d5"]] += screen.rna[["g1"]].to_numpy()
    return screen


def compound(screen, z=3.3, lines=120, measure="ActArea", gene="g0"):
    """A drug of the class on the first lines, whose correlation with a gene within tissues has exactly this z."""
    rng, samples = np.random.default_rng(1), screen.samples[:lines]
    raw = pd.DataFrame({"x": screen.rna[gene][:lines], "y": screen.pathway[:lines] + 0.7 * rng.normal(size=lines)})
    x, y = (raw - raw.groupby(samples["tissue"]).transform("mean")).to_numpy().T
    x, y = x / np.linalg.norm(x), y - x * (x @ y) / (x @ x)
    r = z / np.sqrt(lines)
    response = pd.Series(r * x + np.sqrt(1 - r * r) * y / np.linalg.norm(y), samples.index, name="new")
    return pcs.Dataset({"rna": screen.rna}, response, screen.samples, measure=measure)


def signals(data, reference=None, **options):
    discovery = Discovery.of(pcs.discover(data, reference=reference, progress=False, **options).grid)
    return discovery.named(discovery.signals)


def test_a_weak_marker_of_similar_drugs_is_found_and_says_where_it_borrowed(screen):
    assert signals(compound(screen)).empty
    study = pcs.discover(compound(screen), reference=screen.data(), perturbations=pcs.bootstrap(2))
    (found,) = study.findings().itertuples()
    assert (found.drug, found.feature, found.direction) == ("new", "g0", "sensitive")
    assert set(found.borrowed_from.split(", ")) == set(CLASS) and found.prior_weight > 100
    assert set(study.scores()["drug"]) == {"new"}
    assert "with general sensitivity" in study.grid.adjustments


def test_a_compound_may_resemble_a_drug_and_lack_its_marker(screen):
    assert signals(compound(screen, z=1.5), screen.data()).empty
    assert signals(compound(screen, z=-2.9), screen.data()).empty


def test_a_marker_that_no_reference_drug_has_borrows_nothing(screen):
    (found,) = signals(compound(screen, z=5, gene="g77"), screen.data()).query("feature != 'g0'").itertuples()
    assert (found.feature, found.borrowed_from) == ("g77", "")
    assert 0.29 < found.prior_weight < 1


@pytest.mark.parametrize(("sign", "measure"), [(-1, "AUC"), (-1, "score"), (1, "score")])
def test_the_references_direction_table_name_and_gene_ids_may_differ(screen, sign, measure):
    table = screen.rna.iloc[:, ::-1].rename(columns=lambda gene: f"{gene} ({gene[1:]}1)")
    reference = pcs.Dataset({"expression": table}, sign * screen.y, screen.samples, measure=measure)
    assert signals(compound(screen), reference)[["feature", "direction"]].values.tolist() == [["g0", "sensitive"]]


def test_a_reference_on_other_lines_says_so_and_lends_its_recurring_markers(screen):
    reference = pcs.Dataset({"rna": screen.rna}, screen.y[120:], screen.samples, measure="ActArea")
    with pytest.warns(UserWarning, match="shares 0 of the study's 120 lines"):
        assert signals(compound(screen), reference)["feature"].iloc[0] == "g0"


def test_a_reference_with_other_features_says_so(screen):
    reference = pcs.Dataset({"events": screen.events}, screen.y, screen.samples, measure="ActArea")
    with pytest.warns(UserWarning, match="lends no markers"):
        assert signals(compound(screen, z=5), reference)["feature"].tolist() == ["g0"]


def test_shuffled_compounds_get_findings_at_no_more_than_the_stated_rate():
    screen = Screen(150, n_drugs=10, n_genes=60)
    screen.y += 2 * screen.rna.iloc[:, :10].to_numpy()  # so a chance likeness is a chance correlation with the marker
    reference, nulls = screen.data(), pd.DataFrame(screen.noise(40), screen.y.index).add_prefix("null")
    grid = pcs.Study(
        pcs.Dataset({"rna": screen.rna}, nulls, screen.samples, measure="ActArea"),
        reference=reference,
        models=pcs.models.Stepwise(),
    ).grid
    found = [len(Discovery.of(grid.narrowed([drug]), 10, 0.1, 199).signals) > 0 for drug in grid.drugs]
    assert sum(found) <= binom.ppf(0.95, 40, 0.1)


def test_sealed_lines_stay_sealed_in_the_reference(screen):
    data = compound(screen, z=6, lines=200)
    roles = pcs.discover(data, test=0.25).roles().iloc[:, 0]
    changed = screen.y.copy()
    changed.loc[roles.index[roles == "test"]] *= -5
    references = screen.data(), pcs.Dataset({"rna": screen.rna}, changed, screen.samples, measure="ActArea")
    first, second = (signals(data, reference, test=0.25).select_dtypes("number") for reference in references)
    assert len(first)
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_a_reference_is_prepared_once_for_all_studies(screen, tmp_path, monkeypatch):
    monkeypatch.setenv("PCS_DRUG_CACHE", str(tmp_path))
    first = signals(compound(screen), screen.data())
    (file,) = (tmp_path / "references").iterdir()
    file.write_bytes(file.read_bytes()[:100])
    pd.testing.assert_frame_equal(signals(compound(screen), screen.data()), first)
    monkeypatch.setattr("pcs_drug.markers.reference_markers._view", None)
    assert signals(compound(screen, z=4, lines=150), screen.data())["feature"].tolist() == ["g0"]


def test_a_cache_that_cannot_be_written_costs_only_time(screen, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PCS_DRUG_CACHE", str(tmp_path / "file"))
    with pytest.warns(UserWarning, match="cannot be kept"):
        assert signals(compound(screen), screen.data())["feature"].tolist() == ["g0"]


def test_an_event_of_one_line_is_tested_only_if_a_reference_drug_has_it(screen):
    events = screen.events.assign(fusion=1.0 * np.isin(np.arange(450), [0, *range(200, 212)]))
    y = screen.y.copy()
    y[CLASS] += 8 * events[["fusion"]].to_numpy()
    reference = pcs.Dataset({"events": events}, y, screen.samples, measure="ActArea")
    data = pcs.Dataset({"events": events}, y["d0"][:150].rename("new"), screen.samples, measure="ActArea")
    assert signals(data).empty
    assert signals(data, reference)[["feature", "carriers"]].values.tolist() == [["fusion", 1]]


def test_a_gene_that_marks_similar_drugs_in_one_table_is_likelier_in_another(screen):
    rna = screen.rna.rename(columns={"g9": "RB1"})
    events = screen.events.rename(columns={"m0": "RB1_mut"})
    y = screen.y.copy()
    y[CLASS] -= 3 * events[["RB1_mut"]].to_numpy()
    reference = pcs.Dataset({"rna": rna, "events": events}, y, screen.samples, measure="ActArea")
    response = compound(screen, z=3.8, gene="g9").response
    data = pcs.Dataset(reference.omics, response, screen.samples, measure="ActArea")
    found = signals(data, reference).set_index("feature").loc["RB1"]
    assert set(found["borrowed_from"].split(", ")) <= set(CLASS) and found["prior_weight"] > 20


@pytest.mark.parametrize("name", ["new", "renamed"])
def test_a_compound_borrows_nothing_from_its_own_measurements(screen, name):
    data = compound(screen, z=3.8, gene="g77")
    others = screen.y.drop(columns=CLASS)
    with_copy = others.assign(**{name: 2 * data.response["new"] + 1})
    reference = pcs.Dataset({"rna": screen.rna}, with_copy, screen.samples, measure="ActArea")
    discovery = Discovery.of(pcs.discover(data, reference=reference, progress=False).grid, 10, None)
    assert np.array(reference.drugs)[discovery.comparisons.reference.is_copy].tolist() == [name]
    found = discovery.named(discovery.signals).set_index("feature").loc["g77"]
    assert found["borrowed_from"] == "" and found["prior_weight"] < 1


def test_luck_that_a_reference_drug_shares_with_the_compound_is_not_lent():
    screen = Screen(200, n_drugs=15, n_genes=150)
    level = screen.rna["g0"] - screen.rna["g0"].groupby(screen.samples["tissue"]).transform("mean")
    noise = screen.noise()
    noise += level * (0.33 - noise @ level / (level @ level))  # a chance lead of the reference's drug
    screen.y["d0"] = noise
    twin = (0.85 * noise + 0.53 * screen.noise()).rename("new")
    data = pcs.Dataset({"rna": screen.rna}, twin, screen.samples, measure="ActArea")
    assert "g0" in signals(screen.data())["feature"].tolist()
    discovery = Discovery.of(pcs.discover(data, reference=screen.data()).grid, alpha=None)
    assert discovery.signals.set_index("feature").loc["g0", "prior_weight"] < 3  # of a possible 210
