"""The pages of those who sign in: readers, scorers and grading officers."""

from gradewire.web.pages.desk import changes, overview, rejected, sheets, sign_in, tokens, upload

MODULES = (sign_in, rejected, upload, tokens, overview, sheets, changes)
