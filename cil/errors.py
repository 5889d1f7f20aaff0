"""Failures that the user can fix, shown as one short message without a traceback."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """Its message names the cause and the way out."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known word, or else lists them."""
    known = sorted(known)
    if close := difflib.get_close_matches(word, known, n=1):
        return f"Did you mean {close[0]}?"
    return f"Choose from: {', '.join(known[:30])}{', ...' if len(known) > 30 else '.'}"
