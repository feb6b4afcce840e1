import os
import subprocess
import sys

PROGRAM = """
import numpy as np
from pcs_drug.models import ElasticNetCV, RandomForest

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 200))
y = X[:, :10].sum(axis=1) + rng.normal(size=150)
for model in (ElasticNetCV(random_state=0), RandomForest(20, random_state=0)):
    print(model.fit(X, y).predict(X).tolist())
"""


def test_the_process_that_compiles_agrees_exactly_with_one_that_loads_the_cache(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiled, loaded = (subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment) for _ in range(2))
    assert list(tmp_path.rglob("*.nbi"))
    assert compiled == loaded
