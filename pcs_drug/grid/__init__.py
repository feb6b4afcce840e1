"""The axes of a study, and their expansion into tasks. The only part that imports vflow."""
