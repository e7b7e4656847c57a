"""Strings as the values of a case.

Cases are matrices of numbers, so a string is there as a hash of itself. The same string has the
same number in every process, which keeps its rows' split.
"""

import hashlib
import unicodedata

CODES = 2**52
_TEXTS: dict[float, str] = {}


def text_code(text: str) -> float:
    text = unicodedata.normalize("NFC", text.strip())
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=7).digest()
    code = float(int.from_bytes(digest) % CODES)
    while _TEXTS.setdefault(code, text) != text:
        code = (code + 1) % CODES
    return code


def text_of(code: float) -> str | None:
    return _TEXTS.get(code)
