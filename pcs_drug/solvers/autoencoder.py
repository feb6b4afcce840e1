"""Train an X-shaped variational autoencoder (Simidjievski et al. 2019). Importing this module needs torch."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from pcs_drug.solvers.encoder import Affine, Encoder

_DROPOUT = 0.2
_LEARNING_RATE = 0.001


def _linear(n_in: int, n_out: int, generator: torch.Generator) -> nn.Linear:
    """torch's usual layer, without drawing from its global generator."""
    layer = nn.utils.skip_init(nn.Linear, n_in, n_out, dtype=torch.float32)
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -(n_in**-0.5), n_in**-0.5, generator=generator)
    return layer


def _affine(layer: nn.Linear) -> Affine:
    return Affine(layer.weight.detach().double().numpy().T, layer.bias.detach().double().numpy())


class _Hidden(nn.Module):
    """Linear, ELU, batch normalisation, dropout."""

    def __init__(self, n_in: int, n_out: int, generator: torch.Generator) -> None:
        super().__init__()
        self.linear = _linear(n_in, n_out, generator)
        self.norm = nn.BatchNorm1d(n_out, dtype=torch.float32)
        self.generator = generator

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        hidden = self.norm(nn.functional.elu(self.linear(x)))
        return hidden * torch.empty_like(hidden).bernoulli_(1 - _DROPOUT, generator=self.generator) / (1 - _DROPOUT)

    def normalisation(self) -> np.ndarray:
        """The gain and the shift, as two rows, that batch normalisation applies after training."""
        gain = self.norm.weight / torch.sqrt(self.norm.running_var + self.norm.eps)
        return torch.stack([gain, self.norm.bias - gain * self.norm.running_mean]).detach().double().numpy()


class _Network(nn.Module):
    def __init__(self, widths: Sequence[int], latent_dim: int, generator: torch.Generator) -> None:
        super().__init__()
        # The paper has 128 units for 2,000 genes and 32 for 214 proteins.
        sizes = [(width, min(128, max(32, math.ceil(width / 15)))) for width in widths]
        joined = sum(units for _, units in sizes)
        self.branches = nn.ModuleList(_Hidden(width, units, generator) for width, units in sizes)
        self.mean = _linear(joined, latent_dim, generator)
        self.log_variance = _linear(joined, latent_dim, generator)
        self.decoders = nn.ModuleList(
            nn.Sequential(_Hidden(latent_dim, units, generator), _linear(units, width, generator))
            for width, units in sizes
        )
        self.generator = generator

    def forward(self, tables: Sequence[torch.Tensor]) -> torch.Tensor:
        """Return each row's squared error of reconstruction, plus its code's divergence from the prior."""
        hidden = torch.cat([branch(table) for branch, table in zip(self.branches, tables, strict=True)], dim=1)
        mean = self.mean(hidden)
        log_variance = self.log_variance(hidden)
        code = mean + torch.exp(log_variance / 2) * torch.empty_like(mean).normal_(generator=self.generator)
        errors = [(decoder(code) - table) ** 2 for decoder, table in zip(self.decoders, tables, strict=True)]
        divergence = (mean**2 + log_variance.exp() - log_variance - 1).sum(dim=1) / 2
        return divergence + sum(error.sum(dim=1) for error in errors)

    def encoder(self) -> Encoder:
        gain, shift = np.hstack([branch.normalisation() for branch in self.branches])
        mean = _affine(self.mean)
        branches = [_affine(branch.linear) for branch in self.branches]
        return Encoder(branches, Affine(gain[:, None] * mean.matrix, mean(shift)))


@contextmanager
def _one_thread() -> Iterator[None]:
    """The number of threads changes the rounding, and training would magnify that."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def train_encoder(
    tables: Sequence[np.ndarray], weight: np.ndarray, *, latent_dim: int, epochs: int, batch_size: int, seed: int
) -> tuple[Encoder, np.ndarray]:
    """Train on two or more rows of standardised tables. Return the encoder, and the mean loss of each epoch."""
    generator = torch.Generator().manual_seed(seed)
    network = _Network([table.shape[1] for table in tables], latent_dim, generator)
    optimiser = torch.optim.Adam(network.parameters(), lr=_LEARNING_RATE)
    data = [torch.tensor(table, dtype=torch.float32) for table in tables]
    share = torch.tensor(weight / weight.mean(), dtype=torch.float32)
    n_batches = min(math.ceil(len(weight) / batch_size), len(weight) // 2)  # batch normalisation needs two rows
    losses = np.zeros(epochs)
    with _one_thread(), torch.enable_grad():
        for epoch in range(epochs):
            for rows in torch.randperm(len(weight), generator=generator).tensor_split(n_batches):
                loss = (share[rows] * network([table[rows] for table in data])).mean()
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                losses[epoch] += loss.item() / n_batches
    return network.encoder(), losses
