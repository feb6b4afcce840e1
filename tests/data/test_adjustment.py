import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from pcs_drug.data.adjustment import Adjustment, read_adjustments
from pcs_drug.data.design import shuffled
from pcs_drug.data.general import GeneralSensitivity
from pcs_drug.errors import InputError

RNG = np.random.default_rng(0)
LINES = [f"L{n}" for n in range(120)]
SAMPLES = pd.DataFrame(
    {
        "tissue": RNG.choice(list("abc"), 120),
        "group": LINES,
        "batch": RNG.choice([1.0, 2.0, 3.0], 120),
        "growth": RNG.normal(size=120),
    },
    LINES,
)


def held(*columns, **changes):
    return Adjustment(columns).on(SAMPLES.assign(**changes))


def test_the_tissue_joins_every_choice_unless_one_names_it():
    read = read_adjustments({"a": None, "b": ["batch", "general sensitivity"]}, SAMPLES)
    assert read == {"a": Adjustment(("tissue",)), "b": Adjustment(("tissue", "batch"), 1)}
    assert read_adjustments({"a": (), "b": "tissue"}, SAMPLES)["a"] == Adjustment()


def test_numbered_batches_are_labels_and_a_curve_is_taken_out():
    values = np.column_stack([SAMPLES["batch"] == 2, SAMPLES["growth"].rank() ** 2, RNG.normal(size=120)])
    left = held("tissue", "batch", "growth").residuals(values.astype(float), np.arange(120))
    assert not left[:, :2].any()
    assert left[:, 2].std() > 0.8


def test_a_shuffle_stays_within_tissue_and_batch():
    order = shuffled(held("tissue", "batch").strata, RNG.random((1, 120)))[0]
    assert sorted(order) == list(range(120)) != order.tolist()
    assert (SAMPLES[["tissue", "batch"]].to_numpy()[order] == SAMPLES[["tissue", "batch"]].to_numpy()).all()


def test_a_missing_value_and_a_copy_of_the_tissue_get_a_recorded_rule():
    fixed = held("tissue", "growth", "site", growth=SAMPLES["growth"].mask(np.arange(120) < 4), site=SAMPLES["tissue"])
    assert fixed.known.sum() == 116
    assert [each.items for each in fixed.decisions] == [tuple(LINES[:4]), ()]
    assert "adds nothing" in fixed.decisions[1].choice


@pytest.mark.parametrize(
    ("choice", "message"), [("colour", "no such column"), ("name", "such as an id"), ("rare", "Only 3 of"), (3, "name")]
)
def test_what_cannot_be_held_fixed_is_refused(choice, message):
    samples = SAMPLES.assign(name=LINES, rare=SAMPLES["growth"][:3])
    with pytest.raises(InputError, match=message):
        read_adjustments({"x": choice}, samples)


def test_the_baseline_is_least_squares_on_training_lines_alone():
    y = (SAMPLES["batch"] == 2) + (SAMPLES["tissue"] == "a") + 0.1 * RNG.normal(size=120)
    y, train, target = y.to_numpy(dtype=float), np.arange(90), np.arange(90, 120)
    design = pd.get_dummies(SAMPLES[["tissue", "batch"]].astype(str)).to_numpy(float)
    expected = LinearRegression().fit(design[train], y[train]).predict(design[target])
    hidden = np.where(np.arange(120) < 90, y, 99)
    np.testing.assert_allclose(held("tissue", "batch").baseline(hidden, train, target), expected, atol=0.05)


def test_a_drug_is_left_out_of_its_own_factor():
    Y = RNG.normal(size=(200, 1)) + 0.7 * RNG.normal(size=(200, 10))
    Y[RNG.random(Y.shape) < 0.15] = np.nan
    general, changed = GeneralSensitivity.learn(Y, 2), Y.copy()
    changed[:, 3] = RNG.normal(size=200)
    np.testing.assert_allclose(general.of_others(Y)[:, 3], general.of_others(changed)[:, 3], atol=1e-9)
    assert np.corrcoef(general.of_others(Y)[:, 3, 0], np.nanmean(np.delete(Y, 3, 1), axis=1))[0, 1] > 0.98
