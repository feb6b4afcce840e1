"""Tasks, their identity, their fitting and their storage. Nothing here knows of vflow."""
