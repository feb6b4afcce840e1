"""scikit-learn estimators, usable with or without a Study."""
