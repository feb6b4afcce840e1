"""An experiment must not report figures from which failed fits are missing."""

import pcs_drug as pcs


def require_complete(study: "pcs.Study") -> None:
    """Exit with the failed tasks, if the study has any."""
    failures = study.failures()
    if len(failures):
        raise SystemExit(f"Some fits failed, so the results are incomplete:\n{failures}")
