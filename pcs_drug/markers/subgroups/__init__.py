"""Markers that act in one tissue or genotype. `answer` reads as the list of steps."""
