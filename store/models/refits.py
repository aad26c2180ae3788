"""The files through which a stream's refits are asked for and reported."""

LAST_REFIT = "state/refit.json"
REFIT_REQUEST = "state/refit-requested"
REFIT_LOCK = "state/refit.lock"
