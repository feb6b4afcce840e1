import sys

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from pcs_drug.models import XVAE

TABLES = ["rna"] * 60 + ["protein"] * 20 + ["mirna"] * 20


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def planted():
    """Each table sees its own factors, so a code that holds them all has used every branch."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(220, 4))
    loadings = rng.normal(size=(4, 100)) * (np.array(["rna", "rna", "protein", "mirna"])[:, None] == TABLES)
    X = (factors @ loadings + 0.5 * rng.normal(size=(220, 100))) * rng.uniform(1, 100, 100)
    return X, factors[:, :2] + factors[:, 2:], factors


def test_the_code_recovers_planted_factors_in_new_lines(torch, planted):
    X, Y, factors = planted
    model = XVAE(8, epochs=200, random_state=0).fit(X[:150], Y[:150], tables=TABLES)
    code = model.transform(X)
    recovered = LinearRegression().fit(code[:150], factors[:150]).predict(code[150:])
    assert (np.var(recovered - factors[150:], axis=0) < 0.1).all()
    assert model.score(X[150:], Y[150:]) > 0.65
    assert model.loss_curve_[-1] < 0.6 * model.loss_curve_[0]


def test_the_exported_encoder_is_the_networks(torch):
    from pcs_drug.solvers.autoencoder import _Network

    generator = torch.Generator().manual_seed(0)
    network, tables = _Network([5, 3], 4, generator), [3 * torch.randn(9, p, generator=generator) for p in (5, 3)]
    optimiser = torch.optim.SGD(network.parameters(), lr=0.01)
    network(tables).mean().backward()
    optimiser.step()
    network.eval()
    hidden = [b.norm(torch.nn.functional.elu(b.linear(x))) for b, x in zip(network.branches, tables, strict=True)]
    expected = network.mean(torch.cat(hidden, dim=1)).detach().numpy()
    np.testing.assert_allclose(network.encoder()([table.numpy() for table in tables]), expected, atol=1e-5)


def test_a_fit_is_repeatable_and_leaves_torch_as_it_was(torch, planted):
    X, Y, _ = planted
    threads, state = torch.get_num_threads(), torch.get_rng_state()
    first, other = (XVAE(epochs=2, n_estimators=5, random_state=seed).fit(X, Y).predict(X) for seed in (0, 1))
    torch.set_num_threads(3)
    with torch.no_grad():
        again = XVAE(epochs=2, n_estimators=5, random_state=0).fit(X, Y).predict(X)
    threads_after = torch.get_num_threads()
    torch.set_num_threads(threads)
    assert threads_after == 3
    assert torch.equal(torch.get_rng_state(), state)
    np.testing.assert_array_equal(again, first)
    assert not np.allclose(other, first)


def test_each_table_keeps_its_most_variable_columns(torch):
    X = np.random.default_rng(0).normal(size=(30, 6)) * [0, 100, 1, 10, 0.1, 0.01]
    model = XVAE(max_features=2, epochs=1, batch_size=1).fit(X, X[:, 1], tables=list("aaaabb"))
    assert {name: kept.tolist() for name, kept in model.columns_.items()} == {"a": [1, 3], "b": [4, 5]}


def test_without_torch_the_error_says_what_to_install(monkeypatch, planted):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "pcs_drug.solvers.autoencoder", raising=False)
    with pytest.raises(ImportError, match=r'pip install "\.\[torch\]"'):
        XVAE().fit(*planted[:2])
