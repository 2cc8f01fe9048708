"""Keeping passwords out of all that is shown or stored."""

import re

_PASSWORDS = re.compile(r"(?<=://)([^/\s:]*:)\S*(?=@)|([?&](?:password|pwd|token)=)[^&\s']*", re.I)


def redact(text: str) -> str:
    """`text` without the passwords of any URI in it."""
    return _PASSWORDS.sub(lambda match: f"{match[1] or match[2]}***", text)
