"""HTTP to Prometheus or Alertmanager. No error repeats an address or a credential."""

import ssl
from typing import Any, Self, TypeVar

import httpx2
import msgspec

from checkrein.errors import Unavailable
from checkrein.journal.masking import mask
from checkrein.targets.alerting.config import ServiceConfig
from checkrein.variables import expand

Answer = TypeVar("Answer")

TIMEOUT_SECONDS = 10
MAX_ANSWER_BYTES = 64 * 1024 * 1024


class Rejection(Unavailable):
    """The service answered, with an error."""

    def __init__(self, service: str, status: int, text: str) -> None:
        self.status, self.text = status, text
        super().__init__(f"{service} answered {status}: {brief(text) or httpx2.codes.get_reason_phrase(status)}.")


def brief(text: str) -> str:
    return " ".join(mask(text[:5000]).split()).strip('"').rstrip(".")[:300]


class Service:
    """Its methods raise `Unavailable`. One is made for each use, so that a renewed CA file is taken up."""

    name: str

    def __init__(self, config: ServiceConfig, timeout: float = TIMEOUT_SECONDS) -> None:
        url, token = expand(config.url), config.bearer_token and expand(config.bearer_token).strip()
        try:
            # Loading the system's certificates is slow, and plain HTTP needs none.
            has_tls = url.lower().startswith("https")
            tls = (
                ssl.create_default_context(cafile=config.ca_file)
                if has_tls
                else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            )
        except OSError as error:
            raise Unavailable(f"{self.name}'s ca_file, {config.ca_file}, can't be used: {error.strerror}.") from None
        if token and not (token.isascii() and token.isprintable()):
            raise Unavailable(f"{self.name}'s bearer_token must be one line of ASCII.")
        try:
            self._client = httpx2.Client(
                base_url=url,
                auth=None if config.username is None else (expand(config.username), expand(config.password or "")),
                headers={"Authorization": f"Bearer {token}"} if token else None,
                verify=tls,
                timeout=timeout,
                trust_env=False,
            )
        except httpx2.InvalidURL:
            raise Unavailable(f"{self.name}'s url isn't a valid address.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def _send(self, method: str, path: str, **request: Any) -> bytearray:
        body = bytearray()
        try:
            with self._client.stream(method, path, **request) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_ANSWER_BYTES:
                        raise Unavailable(f"{self.name}'s answer is larger than {MAX_ANSWER_BYTES // 2**20} MiB.")
        except httpx2.HTTPError as error:
            raise Unavailable(f"{self.name} can't be reached: {brief(str(error)) or type(error).__name__}.") from None
        if not response.is_success:
            raise Rejection(self.name, response.status_code, body.decode(errors="replace"))
        return body

    def _ask(self, answer: type[Answer], method: str, path: str, **request: Any) -> Answer:
        try:
            return msgspec.json.decode(self._send(method, path, **request), type=answer)
        except msgspec.DecodeError:
            raise Unavailable(f"The answer to {path} isn't {self.name}'s. Check its url and path prefix.") from None
