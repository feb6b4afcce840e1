"""Tasks, their identity, their fitting and their storage. Nothing here knows of vflow.

`execution` brings a store up to date for model fits, and `jobs` for other computations. They use four groups of files:

- Fitting one `task`: `attempt` takes the `arrays` (and `view_parts`) to a `training` set and its `feature_matrix`.
  `fit` fits copies of the `estimators`, which leaves a `pipeline` (with a `calibration`), and `weights` (`importance`).
- Knowing what may be reused: a `fingerprint` covers parameters, the known `libraries` and our `source`. What a user's
  own code gave is reused within one study only.
- Running `work`: `dispatch` cuts it into `batches` for a `worker` here, in the `pool` or on a `cluster`. `shipping`
  gets the right code there, and `progress` shows how far it is.
- Keeping results: the `store`, with its `schema`, `locks` and `writer`; `archive` reads it as tables. The `seal`
  says which lines it keeps for testing and which it has spent, and `upgrade` finds that of an older store.
"""
