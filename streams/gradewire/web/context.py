"""What one API process shares between its requests."""

import hmac

from gradewire.settings import Settings
from gradewire.web.read.library import Library


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.library = Library(settings)

    def is_token(self, given: str) -> bool:
        token = self.settings.token
        return bool(token) and hmac.compare_digest(given.encode(errors="replace"), (token or "").encode())
