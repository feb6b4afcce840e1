"""An experiment must not report figures from which failed fits are missing."""

import pcs_drug as pcs


def require_complete(study: "pcs.Study") -> None:
    """Exit with the failed tasks, if the study has any."""
    if len(failures := study.failures()):
        raise SystemExit(f"Some fits failed, so the results are incomplete:\n{failures}")
