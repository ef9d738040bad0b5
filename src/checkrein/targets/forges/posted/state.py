"""What a later run must know and no reader need see, packed into one hidden marker."""

import base64
import zlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec

from checkrein.review.rereview.fingerprints import SEEN_KEY_LENGTH
from checkrein.review.rereview.history import EarlierFinding
from checkrein.targets.forges.posted.markers import marker, markers_in

LONGEST_STATE = 30_000
_LONGEST_UNPACKED = 2**23
_ALPHABET = b"._"  # Neither needs escaping in a marker.


class State(NamedTuple):
    findings: Sequence[EarlierFinding] = ()
    """Those that are new or have changed. Their text stays in their own comments."""
    seen: Collection[str] = ()


class _Packed(msgspec.Struct):
    findings: list[EarlierFinding]
    seen: bytes


def without_text(finding: EarlierFinding) -> EarlierFinding:
    return msgspec.structs.replace(finding, message="", replies=(), url="")


def state_marker(state: State) -> str:
    """If it is too long, what was seen goes first, then advisory findings: losing those costs only a repeat."""
    findings = sorted(map(without_text, state.findings), key=lambda one: one.severity != "blocking")
    packed = _Packed(findings, bytes.fromhex("".join(sorted(state.seen))))
    while len(data := base64.b64encode(zlib.compress(msgspec.msgpack.encode(packed)), _ALPHABET)) > LONGEST_STATE:
        packed = _Packed(packed.findings[: len(packed.findings) * (4 if packed.seen else 3) // 4], b"")
    return marker("state", data=data.decode().rstrip("="))


def state_in(body: str) -> State:
    """Empty if it has none, as a review posted by an earlier release hasn't, or if someone has damaged it."""
    data = next((one.fields.get("data", "") for one in markers_in(body) if one.kind == "state"), "")
    try:
        unpacked = zlib.decompressobj().decompress(base64.b64decode(f"{data}==", _ALPHABET), _LONGEST_UNPACKED)
        packed = msgspec.msgpack.decode(unpacked, type=_Packed)
    except (ValueError, zlib.error, msgspec.DecodeError):
        return State()
    keys = packed.seen.hex()
    return State(packed.findings, {keys[at : at + SEEN_KEY_LENGTH] for at in range(0, len(keys), SEEN_KEY_LENGTH)})
