from html import escape

import pcs_drug as pcs


def test_a_study_shows_its_grid_and_what_is_stored_without_fitting(declare, fitted, names):
    study = declare()
    assert "54 tasks, 0 stored, 0 failed" in repr(study)
    assert "bootstrap 1" in repr(study)
    page = study._repr_html_()
    assert escape(names["drug"]) in page
    assert "<script" not in page
    assert not fitted

    kept = study.screen()
    assert "39 tasks, 9 stored" in repr(study)
    assert "prediction only" in study._repr_html_()
    assert "Screened: 2 of 3 drugs" in repr(kept)


def test_the_suggested_way_to_narrow_runs(declare):
    study = declare()
    narrower = eval(repr(study).partition("To narrow it: ")[2], {"study": study})
    assert "12 tasks" in repr(narrower)


def test_a_huge_grid_is_not_expanded(declare):
    study = declare(perturbations=pcs.bootstrap(1000), splits=pcs.splits(40))
    assert "up to 360,000 perturbed tasks" in repr(study)
