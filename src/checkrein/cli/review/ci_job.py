"""What a GitHub or Gitea Actions job says about its pull request."""

import json
import os
from pathlib import Path
from typing import Any


def in_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def pull_request() -> dict[str, Any]:
    """Empty outside a job that a pull request started."""
    try:
        found = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"]
    except (KeyError, OSError, ValueError, TypeError):
        return {}
    return found if isinstance(found, dict) else {}


def has_secrets_for_a_fork() -> bool:
    return os.environ.get("GITHUB_EVENT_NAME") == "pull_request_target"
