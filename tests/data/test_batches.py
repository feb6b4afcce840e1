"""A column that names a batch is held fixed unless the user says otherwise, and never makes a study fail."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pcs_drug as pcs
from pcs_drug.cli import main
from pcs_drug.errors import InputError

N = 80
LINES = pd.Index([f"L{at:02}" for at in range(N)], name="cell_line")
LATE = np.arange(N) % 2
TISSUE = np.repeat(["lung", "skin"], N // 2)


def tables(**columns):
    rng = np.random.default_rng(0)
    protein = pd.DataFrame(rng.normal(size=(N, 30)), LINES).add_prefix("P")
    protein["P0"] += 3 * LATE
    response = pd.DataFrame({"drug": rng.normal(size=N) + 2 * LATE}, LINES)
    return {"protein": protein}, response, pd.DataFrame({"tissue": TISSUE, **columns}, LINES)


def is_fooled(study):
    return study.evidence().set_index("feature")["q_value"].get("P0", 1) < 0.1


@pytest.mark.parametrize("name", ["batch", "Plate ID", "SEQ_BATCH"])
def test_a_batch_is_held_fixed(name):
    data = pcs.Dataset(*tables(**{name: LATE, "growth": np.random.default_rng(1).random(N)}))
    assert not is_fooled(pcs.discover(data))
    assert not is_fooled(pcs.discover(data, adjust="growth"))
    assert not is_fooled(pcs.Study(data))
    assert not is_fooled(pcs.Study(data, adjustments={"growth": "growth"}))


def test_the_user_can_say_otherwise():
    assert is_fooled(pcs.discover(pcs.Dataset(*tables(batch=LATE), batches=[])))
    assert not is_fooled(pcs.discover(pcs.Dataset(*tables(month=LATE), batches="month")))
    varied = pcs.discover(pcs.Dataset(*tables(batch=LATE)), adjustments={"and batch": "batch"})
    assert [each.columns for each in varied.grid.adjustments.values()] == [("tissue",), ("tissue", "batch")]
    with pytest.raises(InputError, match="no batch column 'run'"):
        pcs.Dataset(*tables(), batches="run")


@pytest.mark.parametrize(
    ("column", "reason"),
    [(LINES, "apart"), (np.arange(N), "apart"), (TISSUE, "repeats"), ([1] * N, "never"), ([None] * N, "never")],
)
def test_a_useless_batch_is_left_out_on_record(column, reason):
    data = pcs.Dataset(*tables(plate=list(column)))
    assert data.batches == ()
    assert reason in data.decisions[-1].choice
    assert is_fooled(pcs.discover(data))


def test_many_gaps_cost_no_lines():
    data = pcs.Dataset(*tables(batch=np.where(LATE, 2, np.nan)))
    assert data.samples["batch"].value_counts().to_dict() == {"unknown": N // 2, "2": N // 2}
    assert not is_fooled(pcs.discover(data))


def test_small_numbered_plates_are_labels():
    assert not is_fooled(pcs.discover(pcs.Dataset(*tables(plate=2 * (np.arange(N) // 6) + LATE))))


def test_the_command_line_takes_every_overruling(tmp_path):
    omics, response, samples = tables(batch=LATE)
    files = []
    for option, frame in {"omics": omics["protein"], "response": response, "samples": samples}.items():
        frame.to_csv(tmp_path / f"{option}.csv")
        files += [f"--{option}", str(tmp_path / f"{option}.csv")]
    assert "Held 'batch' fixed" in CliRunner().invoke(main, ["check", *files]).output
    overruled = CliRunner().invoke(
        main, ["check", *files, "--no-batch", "--kind", "omics=levels", "--no-group-duplicates"]
    )
    assert "Did not take 'batch'" in overruled.output
    assert "Took the values as they are" in overruled.output
