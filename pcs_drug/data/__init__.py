"""Datasets, identifiers, gene sets, splits and perturbations."""
