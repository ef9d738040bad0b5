"""HTTP to Prometheus or Alertmanager. No error repeats an address or a credential."""

import ssl
from typing import Any, Self, TypeVar

import httpx2
import msgspec

from checkrein.changes.services import MAX_ANSWER_BYTES, Rejection, bearer_header, brief, read_within_limit
from checkrein.errors import Unavailable
from checkrein.store.exclusive import confirm_locks
from checkrein.targets.alerting.config import ServiceConfig
from checkrein.variables import expand

Answer = TypeVar("Answer")

TIMEOUT_SECONDS = 10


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
        try:
            self._client = httpx2.Client(
                base_url=url,
                auth=None if config.username is None else (expand(config.username), expand(config.password or "")),
                headers=bearer_header(token, f"{self.name}'s bearer_token") if token else None,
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

    def _send(self, method: str, path: str, **request: Any) -> bytes:
        if method != "GET":
            confirm_locks()
        try:
            with self._client.stream(method, path, **request) as response:
                body = read_within_limit(response)
        except httpx2.HTTPError as error:
            raise Unavailable(f"{self.name} can't be reached: {brief(str(error)) or type(error).__name__}.") from None
        if body is None:
            raise Unavailable(f"{self.name}'s answer is larger than {MAX_ANSWER_BYTES // 2**20} MiB.")
        if not response.is_success:
            raise Rejection(self.name, response.status_code, body.decode(errors="replace"))
        return body

    def _ask(self, answer: type[Answer], method: str, path: str, **request: Any) -> Answer:
        try:
            return msgspec.json.decode(self._send(method, path, **request), type=answer)
        except msgspec.DecodeError:
            raise Unavailable(f"The answer to {path} isn't {self.name}'s. Check its url and path prefix.") from None
