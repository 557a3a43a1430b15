"""The pages of those who sign in: readers, scorers and grading officers."""

from gradewire.web.pages.desk import (
    changes,
    overview,
    picker,
    rejected,
    result_entry,
    sheets,
    sign_in,
    tokens,
    upload,
)

MODULES = (sign_in, rejected, upload, tokens, overview, sheets, picker, result_entry, changes)
