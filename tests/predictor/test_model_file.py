import io
import json
import pickle
import subprocess
import sys
import zipfile
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVR

import pcs_drug as pcs
from pcs_drug.errors import InputError
from pcs_drug.predictor import model_file
from pcs_drug.solvers.forms import Form

WHOLE = pcs.datasets.simulate(n_lines=120, n_drugs=2, n_genes=20, n_proteins=12)
DATA = pcs.Dataset({"protein": WHOLE.omics["protein"][:100]}, WHOLE.response, WHOLE.samples)
NEW = {"protein": WHOLE.omics["protein"][100:]}
HERE = Path(__file__).parent


def predictor_of(model, **options):
    return pcs.Study(DATA, models={"model": model}, **options).predictor(n_boot=10)


def rewritten(path, change, checksum=False):
    """Return a copy of a file, with a change to its description or its other members. Format 1 has no checksum."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    description = json.loads(members["predictor.json"])
    if not checksum:
        description.pop("sha256")
        description["version"] = 1
    change(description, members)
    with zipfile.ZipFile(copy := path.with_name("changed.pcsm"), "w") as archive:
        for name, content in (members | {"predictor.json": json.dumps(description)}).items():
            archive.writestr(name, content)
    return copy


@pytest.fixture(scope="module")
def linear(tmp_path_factory):
    return predictor_of(pcs.models.LassoCV()).save(tmp_path_factory.mktemp("linear") / "model.pcsm")


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    predictor = predictor_of(make_pipeline(FunctionTransformer(np.tanh), PCA(8), Ridge()))
    return predictor, predictor.save(tmp_path_factory.mktemp("foreign") / "model.pcsm")


def test_a_fresh_process_gives_the_same_numbers_without_the_fitting_code(tmp_path):
    predictor = predictor_of(pcs.models.Ensemble(5))
    with pytest.warns(UserWarning, match="holds the training lines' measurements"):
        predictor.save(tmp_path / "model.pcsm")
    NEW["protein"].to_parquet(tmp_path / "new.parquet")
    script = (
        "import sys, pandas as pd, pcs_drug as pcs;"
        "new = {'protein': pd.read_parquet('new.parquet')};"
        "pcs.load_predictor('model.pcsm').predict(new).to_parquet('out.parquet');"
        "assert not {'vflow', 'numba', 'skops', 'pcs_drug.models'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), predictor.predict(NEW), check_exact=True)


def test_a_file_of_format_1_gives_the_numbers_that_it_gave_when_it_was_written():
    """Never remake these files: they stand for those that users hold."""
    predictor, new = pcs.load_predictor(HERE / "format_1.pcsm"), pd.read_csv(HERE / "format_1_lines.csv", index_col=0)
    omics = {name: new[features] for name, features in predictor.features.items()}
    expected = pd.read_csv(HERE / "format_1_predictions.csv")
    pd.testing.assert_frame_equal(predictor.predict(omics, new[["tissue"]]), expected, atol=1e-6)


def test_a_file_of_format_2_gives_the_numbers_that_it_gave_when_it_was_written():
    """It corrects mutation counts, standardises, and has trees in double precision. Never remake it either."""
    new = pd.read_csv(HERE / "format_2_lines.csv", index_col=0)
    found = pcs.load_predictor(HERE / "format_2.pcsm").predict(
        {"protein": new.iloc[:, :4], "mutations": new.iloc[:, 4:]}
    )
    pd.testing.assert_frame_equal(found, pd.read_csv(HERE / "format_2_predictions.csv"), atol=1e-6)


def test_the_forms_of_format_1_keep_their_names_and_fields():
    first = {
        **dict.fromkeys(("Chain", "Beside", "Sum"), "forms"),
        **{"Columns": "columns", "Fill": "values", "Log": "spared", "Scale": "centre factor", "Clip": "low high"},
        **{"Curves": "knots values", "NormalScores": "rows", "Logistic": "", "Elu": "", "Kernel": "rows factor dual"},
        **{"Linear": "columns coef intercept", "Trees": "feature value gaps_right"},
        **{"Ramps": "knots", "Estimator": "estimator method names"},
    }
    now = {form.__name__: {field.name for field in fields(form)} for form in Form.__subclasses__()}
    assert all(now[name] >= set(names.split()) for name, names in first.items())


def test_a_file_is_json_and_numbers_and_says_what_it_holds(linear):
    with zipfile.ZipFile(linear) as archive:
        text = archive.read("predictor.json").decode()
        arrays = [np.load(io.BytesIO(archive.read(name))) for name in archive.namelist()[1:]]
    assert (json.loads(text)["version"], json.loads(text)["holds_training_features"]) == (2, False)
    assert all(array.dtype.kind in "fib" for array in arrays)
    assert not any(line in text for line in DATA.lines)


def test_a_kernel_keeps_the_training_lines_once_and_only_the_features_that_it_sees():
    proteins = DATA.omics["protein"]
    data = pcs.Dataset(
        {"protein": proteins.join(proteins[::-1].set_axis(proteins.index) / 99, rsuffix="b")}, DATA.response
    )
    predictor = pcs.Study(data, models=pcs.models.KernelRidge(), preprocessing=pcs.TopVariance(12)).predictor(n_boot=10)
    (kept,) = predictor.training_features.values()
    assert predictor.holds_training_features
    assert len(kept) < 80
    assert kept.any(axis=0).tolist() == [True] * 12 + [False] * 12
    assert predictor_of(SVR()).holds_training_features


def test_other_models_of_scikit_learn_are_saved(foreign):
    predictor, path = foreign
    pd.testing.assert_frame_equal(pcs.load_predictor(path).predict(NEW), predictor.predict(NEW), check_exact=True)
    assert not predictor.holds_training_features


def test_another_scikit_learn_must_give_the_same_numbers(foreign, monkeypatch):
    older = rewritten(foreign[1], lambda description, _: description.update({"scikit-learn": "1.0"}))
    assert pcs.load_predictor(older).drugs == foreign[0].drugs
    monkeypatch.setattr(PCA, "transform", lambda self, X: np.asarray(X) @ self.components_.T)
    with pytest.raises(InputError, match=r"pip install scikit-learn==1\.0"):
        pcs.load_predictor(older)


class Own(Ridge):
    pass


def halve(X):
    return X / 2


@pytest.mark.parametrize(
    ("model", "step", "named"), [(Own(), None, "Own"), (Ridge(), halve, "halve"), (Ridge(), lambda X: X, "lambda")]
)
def test_a_users_code_predicts_but_cannot_be_saved(tmp_path, model, step, named):
    predictor = predictor_of(model, preprocessing={"own": step})
    assert predictor.predict(NEW)["prediction"].nunique() > 20
    with pytest.raises(InputError, match=f"cannot be saved.*{named}"):
        predictor.save(tmp_path / "model.pcsm")
    assert not list(tmp_path.iterdir())


def test_saving_replaces_its_own_file_and_no_other(linear, tmp_path):
    predictor, mine = pcs.load_predictor(linear), tmp_path / "notes.txt"
    assert predictor.save(predictor.save(tmp_path / "copy.pcsm")).read_bytes() == linear.read_bytes()
    mine.write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        predictor.save(mine)
    assert mine.read_text() == "mine"


def test_a_cut_or_a_changed_byte_is_an_error_or_changes_nothing(linear, tmp_path):
    content, path, expected = linear.read_bytes(), tmp_path / "bad.pcsm", pcs.load_predictor(linear).predict(NEW)
    for at in range(100, len(content), len(content) // 60):
        path.write_bytes(content[:at])
        with pytest.raises(InputError, match="is damaged"):
            pcs.load_predictor(path)
        path.write_bytes(content[:at] + bytes([content[at] ^ 0x10]) + content[at + 1 :])
        try:
            opened = pcs.load_predictor(path)
        except InputError as error:
            assert "is damaged" in str(error)
        else:
            pd.testing.assert_frame_equal(opened.predict(NEW), expected)


@pytest.mark.parametrize("content", [b"", b"line,drug\n", pickle.dumps(Ridge()), skops.io.dumps(Ridge())], ids=len)
def test_a_file_of_another_kind(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(InputError, match="is not a pcs_drug predictor"):
        pcs.load_predictor(tmp_path / "other")


def test_a_missing_file_and_a_folder(tmp_path):
    for path in (tmp_path / "absent.pcsm", tmp_path):
        with pytest.raises(InputError, match="Cannot open"):
            pcs.load_predictor(path)


def objects_as_array(description, members):
    np.save(buffer := io.BytesIO(), np.array([{}]), allow_pickle=True)
    members["arrays/float64.npy"] = buffer.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda description, _: description.update(version=3), "format 3, from a newer pcs_drug"),
        (lambda description, _: description["predictor"].update(type="Path"), "may not.*Path"),
        (lambda _, members: members.update({"estimators.skops": skops.io.dumps([Own()])}), "may not.*Own"),
        (objects_as_array, "may not"),
    ],
)
def test_a_newer_file_and_one_that_names_code(linear, change, message):
    with pytest.raises(InputError, match=message):
        pcs.load_predictor(rewritten(linear, change))


def source_of(description):
    return description["predictor"]["intake"]["sources"]["items"][0][1]


def swap_features(description, _):
    features = source_of(description)["features"]
    features[:2] = features[1::-1]


@pytest.mark.parametrize("checksum", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        swap_features,
        lambda description, _: source_of(description)["features"].pop(),
        lambda description, _: description["predictor"].update(fits=[]),
        lambda description, _: description["predictor"].update(level="high"),
        lambda description, _: description["predictor"]["by_drug"]["items"][0].__setitem__(0, "another"),
        lambda description, _: description["predictor"]["intake"]["views"]["items"][0].__setitem__(0, "another"),
        lambda _, members: members.pop("arrays/int16.npy"),
    ],
)
def test_an_edited_file_is_refused_when_it_is_opened(linear, change, checksum):
    with pytest.raises(InputError, match="changed after it was saved" if checksum else "is damaged"):
        pcs.load_predictor(rewritten(linear, change, checksum))


def test_a_checksum_cannot_just_be_left_out(linear):
    with pytest.raises(InputError, match="changed after it was saved"):
        pcs.load_predictor(rewritten(linear, lambda description, _: description.pop("sha256"), checksum=True))


@pytest.mark.parametrize("model", [pcs.models.RidgeCV(), pcs.models.KernelRidge()], ids=str)
def test_a_users_step_sees_the_ids_of_new_lines_and_may_reorder_them(model):
    proteins = WHOLE.omics["protein"].fillna(0)
    shift = pd.Series(np.arange(len(proteins)) % 2 * 0.5, proteins.index)
    shifted = proteins.add(shift, axis=0)

    def corrected(X):
        return X.sub(shift[X.index], axis=0).sort_index(ascending=False)

    data = pcs.Dataset({"protein": shifted[:100]}, WHOLE.response, WHOLE.samples)
    study = pcs.Study(data, models={"model": model}, preprocessing={"step": corrected})
    found = study.predictor(n_boot=10).predict({"protein": shifted[100:]}, check_scale=False)
    plain = pcs.Dataset({"protein": proteins[:100]}, WHOLE.response, WHOLE.samples)
    study = pcs.Study(plain, models={"model": model}, preprocessing={"step": None})
    expected = study.predictor(n_boot=10).predict({"protein": proteins[100:]})
    assert expected["prediction"].nunique() > 20
    np.testing.assert_allclose(found["prediction"], expected["prediction"], atol=1e-4)


def test_a_file_that_was_only_packed_anew_opens(linear):
    again = rewritten(linear, lambda *_: None, checksum=True)
    pd.testing.assert_frame_equal(pcs.load_predictor(again).predict(NEW), pcs.load_predictor(linear).predict(NEW))


def zeros_archive(name, size):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, bytes(size))
    return buffer.getvalue()


def test_a_file_past_the_limit_is_refused_before_it_is_unpacked(linear, tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "ANY_FILE_BYTES", 2**20)
    inside = rewritten(linear, lambda _, members: members.update({"estimators.skops": zeros_archive("a", 2**21)}))
    with pytest.raises(InputError, match="too large"):
        pcs.load_predictor(inside)
    (tmp_path / "large.pcsm").write_bytes(zeros_archive("arrays/float64.npy", 2**21))
    monkeypatch.setattr(zipfile.ZipFile, "open", None)
    with pytest.raises(InputError, match=r"would unpack to 2 MiB.*100 times"):
        pcs.load_predictor(tmp_path / "large.pcsm")


def test_no_file_is_written_that_could_not_be_opened(linear, tmp_path, monkeypatch):
    predictor = pcs.load_predictor(linear)
    monkeypatch.setattr(model_file, "ANY_FILE_BYTES", 0)
    monkeypatch.setattr(model_file, "MOST_GROWTH", 1)
    assert pcs.load_predictor(predictor.save(tmp_path / "plain.pcsm")).drugs == predictor.drugs
    monkeypatch.setattr(model_file, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="Save a few drugs at a time"):
        predictor.save(tmp_path / "large.pcsm")
