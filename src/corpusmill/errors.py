"""Failures that the user can act on. Running again does not cure them, so no driver retries them."""


class InputError(Exception):
    """A bad recipe or input file. The message names the file, line or setting, and the fix."""


class GateFailed(Exception):
    """A gate stopped the run. The message is the whole report, and its first line stands alone."""
