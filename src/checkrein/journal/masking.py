"""Masking has moved to `checkrein.redaction`."""

from checkrein.redaction import MASK, is_secret_name, mask, secrets_in

__all__ = ["MASK", "is_secret_name", "mask", "secrets_in"]
