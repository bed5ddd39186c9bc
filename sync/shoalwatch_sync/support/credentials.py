"""Recognising text that may hold a password or a key, wherever it was typed."""

import re

_CREDENTIALS = re.compile(
    r"""
    [^\s:]:(?![\\\s])\S*@                                       # user:password@host, with or without a scheme
    | //\S*@                                                    # token@host
    | ://\S*\?                                                  # any query
    | [?&;_/](?:pass(?:word|wd)?|pwd|pw|token|secret|key|auth)=  # a password in a path
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LONGEST_WORD = 1000


def holds_credentials(text: str) -> bool:
    return "PRIVATE KEY" in text or any(_CREDENTIALS.search(word[:_LONGEST_WORD]) for word in text.split())


def redacted(text: str) -> str:
    """For text that may repeat what a user typed, or what another library has said."""
    return re.sub(r"\S+", lambda word: "[hidden]" if holds_credentials(word[0]) else word[0], text)
