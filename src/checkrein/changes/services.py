"""What targets share in speaking HTTP."""

import httpx2

from checkrein.errors import Unavailable
from checkrein.journal.masking import mask
from checkrein.text import flattened

MAX_ANSWER_BYTES = 64 * 2**20


class Rejection(Unavailable):
    """The service answered, with an error."""

    def __init__(self, service: str, status: int, text: str) -> None:
        self.status, self.text = status, text
        super().__init__(f"{service} answered {status}: {brief(text) or httpx2.codes.get_reason_phrase(status)}.")


def brief(text: str) -> str:
    return flattened(mask(text[:5000]).strip().strip('"'), 300)


def read_within_limit(response: httpx2.Response) -> bytes | None:
    """None if it is larger than `MAX_ANSWER_BYTES`."""
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > MAX_ANSWER_BYTES:
            return None
    return bytes(content)


def bearer_header(token: str, title: str) -> dict[str, str]:
    """The HTTP library's own complaint about a header would repeat the token."""
    if not (token.isascii() and token.isprintable()):
        raise Unavailable(f"{title} must be one line of ASCII.")
    return {"Authorization": f"Bearer {token}"}
