import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keep prepared references out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PCS_DRUG_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data, which the repository does not hold."""
    folder = os.environ.get("PCS_DRUG_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("PCS_DRUG_TEST_DATA does not name the folder of real data")
    return Path(folder)


@pytest.fixture(scope="session")
def small():
    """A simulated dataset that any model fits in a moment."""
    from pcs_drug.datasets import simulate

    return simulate(n_lines=90, n_drugs=2, n_genes=30, n_proteins=20)


@pytest.fixture
def fitted(monkeypatch):
    """The labels of every task that is fitted in this process, as it happens."""
    from pcs_drug.engine.fit import fit_pipeline

    log = []

    def logged(training, model, drugs, *options):
        view, split, preprocessing, perturbation, _ = training.context.labels
        log.append((training.context.purpose, view, split, preprocessing, perturbation, drugs))
        return fit_pipeline(training, model, drugs, *options)

    for module in ("engine.fit", "grid.refitting"):
        monkeypatch.setattr(f"pcs_drug.{module}.fit_pipeline", logged)
    return log
