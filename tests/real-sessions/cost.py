"""What a session's input was billed, and what a piece of text in it came to.

The unit is the price of one input token that is not cached.
"""

from __future__ import annotations

from itertools import islice

from transcript import Compaction, Request, Session

CACHE_READ, CACHE_WRITE, CACHE_WRITE_FOR_AN_HOUR = 0.1, 1.25, 2.0
# Medians over the recorded requests that grew by one large result and little else.
CHARS_PER_TOKEN = {"claude": 2.8, "codex": 3.6}


def new_token_price(request: Request) -> float:
    if not request.written:
        return 1.0
    return CACHE_WRITE_FOR_AN_HOUR if request.cached_for_an_hour else CACHE_WRITE


def billed(request: Request) -> float:
    return request.cached * CACHE_READ + request.written * new_token_price(request) + request.fresh


class Bill:
    def __init__(self, session: Session) -> None:
        self.events = session.events
        self.chars_per_token = CHARS_PER_TOKEN[session.harness]
        self.total = sum(billed(it) for it in self.events if isinstance(it, Request))

    def context(self, at: int) -> int:
        """The tokens of the last request before that event, unless a compaction came since."""
        last = next((it for it in reversed(self.events[: at + 1]) if isinstance(it, Request | Compaction)), None)
        return last.tokens if isinstance(last, Request) else 0

    def weight(self, at: int) -> float:
        """What one token that came in with that event cost, over all the requests that carried it."""
        position, weight = self.context(at), 0.0
        for event in islice(self.events, at + 1, None):
            if isinstance(event, Compaction) or (isinstance(event, Request) and event.tokens < position):
                break
            if isinstance(event, Request):
                weight += CACHE_READ if weight and event.cached > position else new_token_price(event)
        return weight

    def text(self, at: int, chars: float) -> float:
        return chars / self.chars_per_token * self.weight(at) if chars else 0.0

    def one_more_request(self, at: int) -> float:
        return self.context(at) * CACHE_READ
