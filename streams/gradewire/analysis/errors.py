"""Why a pool cannot be analysed."""


class AnalysisError(ValueError):
    """The pool cannot be used as asked. The message is fit to show."""
