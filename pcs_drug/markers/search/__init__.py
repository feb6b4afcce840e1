"""The search for markers, and its error rate, on plain arrays."""
