"""Environment variables in the configuration's values."""

import os
import re
from collections.abc import Callable

from checkrein.errors import Unavailable

BRACED = re.compile(r"\$\{(?P<braced>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}", re.ASCII)
ANY_FORM = re.compile(rf"{BRACED.pattern}|\$(?P<bare>[A-Za-z_]\w*)|\$\$", re.ASCII)


def name_in(match: re.Match[str]) -> str:
    """Empty for `$$`."""
    return match["braced"] or match["bare"] or ""


def expand(text: str, through: Callable[[str], str] = str, form: re.Pattern[str] = ANY_FORM) -> str:
    """Fills in `$NAME`, `${NAME}` and `${NAME:-default}`, passing each value `through`. `$$` is a dollar sign."""

    def fill(match: re.Match[str]) -> str:
        if match[0] == "$$":
            return "$"
        name = name_in(match)
        if match["default"] is not None and not os.environ.get(name):
            return match["default"]
        if name not in os.environ:
            raise Unavailable(f"The configuration needs the environment variable {name}, which isn't set.")
        return through(os.environ[name])

    return form.sub(fill, text)


FORGE_TOKENS = {
    "github": ("CHECKREIN_FORGE_TOKEN", "GITHUB_TOKEN", "GH_TOKEN"),
    "gitea": ("CHECKREIN_FORGE_TOKEN", "GITEA_TOKEN"),
}
"""Where a forge's token is looked for if the configuration names none."""
