"""The HTTP client that targets use to reach other services. No error repeats a credential."""

import ssl
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import httpx2
import msgspec

from checkrein.errors import ResultUnknown, Unavailable
from checkrein.redaction import MASK, mask
from checkrein.text import flattened

Document = TypeVar("Document")

MAX_ANSWER_BYTES = 64 * 2**20

_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.UnsupportedProtocol)


class Rejection(Unavailable):
    """The service answered with an error."""

    def __init__(self, service: str, status: int, text: str) -> None:
        self.status, self.text = status, text
        super().__init__(f"{service} answered {status}: {brief(text) or httpx2.codes.get_reason_phrase(status)}.")


class TooLarge(Unavailable):
    def __init__(self, service: str) -> None:
        super().__init__(f"{service}'s answer is larger than {MAX_ANSWER_BYTES // 2**20} MiB.")


class Reply(NamedTuple):
    service: str
    content: bytes
    response: httpx2.Response

    def read_as(self, form: type[Document]) -> Document:
        try:
            return msgspec.json.decode(self.content, type=form)
        except msgspec.DecodeError as error:
            raise Unavailable(
                f"The answer to {self.response.url.path} isn't {self.service}'s ({error}). "
                "Check its url and path prefix."
            ) from None


class HttpClient:
    def __init__(
        self,
        service: str,
        url: str,
        *,
        timeout: float,
        token: str | None = None,
        basic_auth: tuple[str, str] | None = None,
        ca_file: Path | str | None = None,
        trust_env: bool = False,
    ) -> None:
        """`service` is its name in messages. With `trust_env`, the usual proxy and certificate variables apply."""
        self.service, self._token = service, token
        headers = {"User-Agent": f"checkrein/{version('checkrein')}"}
        if token:
            if not (token.isascii() and token.isprintable()):  # The library's own complaint would repeat it.
                raise Unavailable(f"The token for {service} must be one line of ASCII.")
            headers["Authorization"] = f"Bearer {token}"
        try:
            self._client = httpx2.Client(
                base_url=url,
                auth=basic_auth,
                headers=headers,
                verify=True if trust_env and not ca_file else _certificates(url, ca_file),
                timeout=timeout,
                trust_env=trust_env,
            )
        except OSError as error:
            raise Unavailable(f"{service}'s ca_file, {ca_file}, can't be used: {error.strerror}.") from None
        except httpx2.InvalidURL:
            raise Unavailable(f"{service}'s url isn't a valid address.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.close()

    def exchange(self, method: str, path: str, **request: Any) -> Reply:
        """Sends one request, and returns the reply whatever its status.

        Raises `ResultUnknown` if the request may have arrived but its answer didn't.
        """
        content = bytearray()
        try:
            with self._client.stream(method, path, **request) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > MAX_ANSWER_BYTES:
                        raise TooLarge(self.service)
        except (*_NEVER_SENT, httpx2.InvalidURL) as error:
            raise Unavailable(f"{self.service} can't be reached: {self._cause(error)}.") from None
        except httpx2.HTTPError as error:
            raise ResultUnknown(f"{self.service} didn't answer: {self._cause(error)}.") from None
        return Reply(self.service, bytes(content), response)

    def rejection(self, status: int, text: str) -> Rejection:
        return Rejection(self.service, status, self._without_token(text))

    def _cause(self, error: Exception) -> str:
        return brief(self._without_token(str(error))) or type(error).__name__

    def _without_token(self, text: str) -> str:
        return text.replace(self._token, MASK) if self._token else text


def brief(text: str) -> str:
    """A service's own words, short and without secrets, to be quoted in a message."""
    return flattened(mask(text[:5000]).strip().strip('"'), 300)


def _certificates(url: str, ca_file: Path | str | None) -> ssl.SSLContext:
    # Loading the system's certificates is slow, and plain HTTP needs none.
    if not url.lower().startswith("https"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return ssl.create_default_context(cafile=ca_file)
