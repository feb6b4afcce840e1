"""No study learns from a line that its store has sealed, or presents one that was learnt from as untouched."""

import shutil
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


def kept(declare):
    with pytest.warns(UserWarning, match="Keeping the test set"):
        return declare()


@pytest.mark.parametrize(
    "declare",
    [
        lambda store: study(screen(), store, seed=1),
        lambda store: study(screen(), store, splits=pcs.kfold(2, test=0)),
        lambda store: study(screen(), store, splits=pcs.leave_tissue_out(screen(), test=0)),
        lambda store: study(screen(), store, splits={"mine": (LINES[:50], LINES[50:])}),
        lambda store: study(screen().with_split({LINES[-1]: "test"}), store),
        lambda store: pcs.discover(screen(), store=store, perturbations=pcs.bootstrap(2)),
    ],
)
def test_any_study_on_the_store_keeps_its_test_set(store, first, declare):
    later = kept(lambda: declare(store))
    later.scores(), later.evidence()
    assert scored(later) == sealed(first) == set(LINES) - set(pcs.read_store(store).learnt_from())
    assert set(later.grid.decisions[0].items) == sealed(first)


def all_lines(data, store):
    return study(data, store, splits=pcs.kfold(2, test=0))


def test_lines_that_are_absent_for_a_while_come_back_sealed(store, first):
    kept(lambda: all_lines(screen(response=RESPONSE.iloc[::2]), store)).scores()
    all_lines(screen(response=RESPONSE.drop(sealed(first))), store).scores()
    assert scored(kept(lambda: all_lines(screen(), store))) == sealed(first)


@pytest.mark.parametrize("rename", [str.lower, "={}".format, SAMPLES["ModelID"].get])
def test_a_sealed_line_stays_sealed_under_another_name(store, first, rename):
    data = pcs.Dataset({"rna": RNA.rename(rename)}, RESPONSE.rename(rename))
    assert scored(kept(lambda: all_lines(data, store))) == set(map(rename, sealed(first)))


@pytest.mark.parametrize("sealed_line_stays", [True, False])
def test_a_new_line_of_a_sealed_patient_is_sealed_too(store, sealed_line_stays):
    line, relative = LINES[:2]
    study(screen(response=RESPONSE.drop(relative)).with_split({line: "test"}), store).scores()
    later = kept(lambda: all_lines(screen(response=RESPONSE if sealed_line_stays else RESPONSE.drop(line)), store))
    assert sealed(later) == ({line, relative} if sealed_line_stays else {relative})


def test_new_lines_join_the_test_set_by_their_own_draw(store):
    study(screen(response=RESPONSE.iloc[::2]), store).scores()
    whole = study(screen(), store)
    whole.scores()
    assert sealed(kept(lambda: all_lines(screen(), store))) == sealed(whole) - set(pcs.read_store(store).learnt_from())


def test_a_study_that_was_declared_before_the_seal_cannot_spend_it(store):
    early = all_lines(screen(), store)
    (made := study(screen(), store)).scores()
    for ask in (early.scores, early.evidence, early.predictor):
        with pytest.raises(pcs.StoreError, match="another has sealed"):
            ask()
    assert scored(made) == sealed(made)


def test_a_test_set_that_was_given_up_is_spent_once_it_is_learnt_from(store, first):
    pcs.unseal(store)
    other_seed = study(screen(), store, seed=1)
    before = store.read_bytes()
    with pytest.raises(pcs.InputError, match=r"not untouched.*with_split\(pcs.read_store"):
        other_seed.test()
    assert store.read_bytes() == before
    assert sealed(study(screen().with_split(pcs.read_store(store).roles(screen())), store)) == sealed(first)
    all_lines(screen(), store).scores()
    with pytest.raises(pcs.InputError, match="No line is known to be untouched"):
        first.test()


def test_an_opening_shows_the_test_lines_for_its_own_inputs_only(store):
    def declared(data=None, **options):
        options = {"views": "rna", "perturbations": pcs.bootstrap(2)} | options
        return pcs.discover(data or screen(), test=0.25, store=store, **options)

    def shown(made):
        return "test_holds" in made.findings() and made.findings()["test_holds"].notna().any()

    declared().test()
    assert shown(declared()) and shown(declared(perturbations=pcs.bootstrap(3)).select(models="ridge"))
    edited = screen(response=RESPONSE.mask(RESPONSE.index == min(sealed(declared())), 9))
    changed = [declared(edited), declared(preprocessing={"levels": None}), declared(views="protein")]
    changed += [declared(screen(SAMPLES.assign(age=range(80))), adjust="age"), declared(preprocessing=lambda X: X)]
    for n, made in enumerate(changed, 1):
        assert made.grid.openings().empty and not shown(made)
        made.test()
        assert (len(made.openings()), len(made.grid.openings())) == (n + 1, 1)
    assert shown(changed[0]) and shown(changed[-1])


@pytest.mark.parametrize("evidence", ["roles.csv", "an opening", "nothing"])
def test_a_format_2_store_keeps_its_test_set(tmp_path, evidence):
    store = restore("sealed_format_2.sql" if evidence != "an opening" else "opened_format_2.sql", tmp_path)
    expected = set(LINES) - set(pcs.read_store(store).learnt_from())
    if evidence == "roles.csv":
        shutil.copy(Path(__file__).with_name("sealed_format_2_roles.csv"), tmp_path / "roles.csv")
    response = RESPONSE if evidence == "nothing" else RESPONSE.iloc[::2]
    kept(lambda: all_lines(screen(response=response), store)).scores()
    (tmp_path / "roles.csv").unlink(missing_ok=True)
    assert scored(kept(lambda: all_lines(screen(), store))) == expected != set()


def test_a_folder_of_the_first_release_keeps_its_test_set_for_a_new_store(tmp_path):
    store = restore("sealed_format_1.sql", tmp_path)
    shutil.copy(ROLES_FILE, tmp_path / "roles.csv")
    made = kept(lambda: all_lines(screen(), store))
    made.scores()
    assert sealed(made) == set(OLD.index[OLD == "test"])
    with pytest.raises(pcs.InputError, match="did not record its training lines"):
        made.test()
    assert scored(study(screen().with_split(made.roles()), tmp_path / "new.pcs")) == sealed(made)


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
    pcs.unseal(store)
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
