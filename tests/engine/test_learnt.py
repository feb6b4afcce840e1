"""A store never presents a line that it has learnt from as untouched."""

from pathlib import Path

import pandas as pd
import pytest

import pcs_drug as pcs
from tests.engine.screens import LINES, RESPONSE, RNA, SAMPLES, restore, screen, study

ROLES_FILE = Path(__file__).with_name("sealed_format_1_roles.csv")
OLD = pd.read_csv(ROLES_FILE, index_col=0).iloc[:, 0]


def sealed(made):
    return set(made.roles().index[made.roles().iloc[:, 0] == "test"])


def scored(made):
    made.test()
    return set(made.openings()["lines"].iloc[-1])


@pytest.fixture
def store(tmp_path):
    return tmp_path / "study.pcs"


@pytest.fixture
def first(store):
    made = study(screen(), store)
    made.scores()
    return made


def test_the_test_set_still_opens_after_a_line_is_dropped(store, first):
    dropped = min(sealed(first))
    assert scored(study(screen(response=RESPONSE.drop(dropped)), store)) == sealed(first) - {dropped}
    assert set(pcs.read_store(store).learnt_from()) == set(LINES) - sealed(first)


def test_another_seed_is_refused_before_any_fit_and_the_advice_works(store, first):
    before = store.read_bytes()
    with pytest.raises(pcs.InputError, match=r"not untouched.*with_split\(pcs.read_store"):
        study(screen(), store, seed=1).test()
    assert store.read_bytes() == before
    kept = screen().with_split(pcs.read_store(store).roles(screen()))
    assert scored(study(kept, store, seed=1)) == sealed(first)


def test_cross_validation_over_all_lines_spends_the_test_set(store, first):
    study(screen(), store, splits=pcs.kfold(2, test=0)).scores()
    with pytest.raises(pcs.InputError, match="No line is known to be untouched"):
        first.test()


def test_a_few_spent_lines_are_left_out_of_the_scores(store, first):
    roles = first.roles().iloc[:, 0]
    spent = roles.index[roles == "train"][-1]
    later = study(screen().with_split(roles.where(roles.index != spent, "test")), store, views="rna")
    with pytest.warns(UserWarning, match=f"1 of the .*{spent}.*left out"):
        assert later.test()["n_lines"].item() == len(sealed(first))
    assert set(later.openings()["lines"].item()) == sealed(first)


@pytest.mark.parametrize("relative_stays", [True, False])
def test_a_line_whose_patient_turns_out_to_have_trained_is_left_out(store, first, relative_stays):
    line, relative = max(sealed(first)), max(set(LINES) - sealed(first))
    samples = SAMPLES.copy()
    samples.loc[[line, relative], "patient"] = "P3"
    later = study(screen(samples, RESPONSE if relative_stays else RESPONSE.drop(relative)), store)
    with pytest.warns(UserWarning, match="same patient"):
        assert not scored(later) & {line, relative}


@pytest.mark.parametrize("rename", [str.lower, lambda line: f"{line.replace('-', '')}_LUNG", SAMPLES["ModelID"].get])
def test_a_line_is_known_under_its_other_names(store, first, rename):
    swapped = first.roles().iloc[:, 0].replace({"train": "test", "test": "train"}).rename(rename)
    data = pcs.Dataset({"rna": RNA.rename(rename)}, RESPONSE.rename(rename)).with_split(swapped)
    n_test = (swapped == "test").sum()
    with pytest.raises(pcs.InputError, match=f"{n_test} of the {n_test} test lines"):
        study(data, store).test()


def test_lines_whose_names_are_alike_are_not_taken_for_each_other(store):
    names = dict(zip(LINES, ["KMH2", "KM-H2", "TT_THYROID", "TT_OESOPHAGUS"], strict=False))
    data = pcs.Dataset({"rna": RNA.rename(names)}, RESPONSE.rename(names))
    made = study(data.with_split(dict.fromkeys(["KMH2", "TT_THYROID", *LINES[-9:]], "test")), store)
    made.scores()
    assert scored(made) == sealed(made)


def test_findings_are_learnt_from_too(store):
    made = study(screen(), store, perturbations=pcs.bootstrap(2))
    made.evidence()
    assert set(pcs.read_store(store).learnt_from()) == set(LINES) - sealed(made)


@pytest.mark.parametrize("sample", ["sealed_format_1.sql", "store_format_1.sql"])
def test_a_store_whose_training_lines_are_unknown_calls_no_line_untouched(tmp_path, sample):
    store = restore(sample, tmp_path)
    for data in (screen(), screen().with_split(OLD)):
        with pytest.raises(pcs.InputError, match="not untouched"):
            study(data, store).test()
