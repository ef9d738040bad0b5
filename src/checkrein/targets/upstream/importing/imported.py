"""What an import has made of a client's file, and that as the text of a configuration."""

import glob
import json
from dataclasses import dataclass, field

import tomli_w

from checkrein.journal.records import Json
from checkrein.targets.upstream.importing.client_file import ClientFile

APPROVAL_WAIT_SECONDS = 45
"""Many clients give up on a call after a minute."""

CHANGES_PER_HOUR = 1000
"""One every few seconds for a whole hour, which only an agent in a loop keeps up."""

_HEADING = "# To see how a server's tools are treated, run: checkrein --config THIS_FILE upstreams check NAME\n"
_UNCONFIRMED = "# The server says that these tools only read. If you believe it, take the # off the next line.\n"


@dataclass(slots=True)
class ImportedConfig:
    file: ClientFile
    upstreams: dict[str, Json] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    """The variables that the client must hand to Checkrein, as the client writes them."""
    replaced: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """The servers that stay in the client's configuration."""
    notes: list[str] = field(default_factory=list)
    has_credentials: bool = False
    """Some are written out, rather than named by a variable."""
    _comments: dict[str, str] = field(default_factory=dict)

    @property
    def config(self) -> str:
        general = {
            "alerting": {"enabled": False},
            "changes": {"approval_wait_seconds": APPROVAL_WAIT_SECONDS},
            "agents": {"*": {"changes_per_hour": CHANGES_PER_HOUR}},
        }
        return "\n".join([_HEADING, tomli_w.dumps(general), self.sections])

    @property
    def sections(self) -> str:
        sections = []
        for name, section in self.upstreams.items():
            heading, _, rest = tomli_w.dumps({"upstreams": {name: section}}).partition("\n")
            sections.append(f"{heading}\n{self._comments.get(name, '')}{rest}")
        return "\n".join(sections)

    def add_reads(self, name: str, tools: list[str], *, confirmed: bool) -> None:
        globs = [glob.escape(tool) for tool in tools]
        if confirmed:
            self.upstreams[name]["reads"] = globs
        else:
            self._comments[name] = f"{_UNCONFIRMED}# reads = {json.dumps(globs)}\n"
