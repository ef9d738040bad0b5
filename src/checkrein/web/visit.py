"""A person's request for a page. A plug-in's pages take one too."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse

from checkrein.app.installation import Installation
from checkrein.app.services import Services
from checkrein.auth.permissions import authorize, may
from checkrein.auth.tokens import Principal
from checkrein.web.rendering import render
from checkrein.web.requests import principal_of

_SECTIONS = {"Changes": "/", "Held": "/held", "Refusals": "/refusals", "Agents": "/agents"}


@dataclass(frozen=True, slots=True)
class Visit:
    request: Request
    person: Principal
    installation: Installation
    services: Services
    """One version of the configuration, for the whole request."""

    def page(self, template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
        """A plug-in names its template as `package:name.html`, and keeps it in that package's `templates`."""
        sections = _sections(self.installation)
        frame = {
            "person": self.person,
            "may": partial(may, self.person),
            "sections": sections,
            "section": _section_of(self.request.url.path, sections),
            "config_problem": self.installation.config_problem,
        }
        return render(self.request, template, status, **frame | self.services.listing.status() | context)


def page_without_store(request: Request, status: int, message: str) -> HTMLResponse:
    """Nobody can be recognized, so it has only what every page has in common."""
    frame = {"sections": _sections(request.app.state.checkrein), "section": None, "held": 0}
    return render(request, "error.html", status, message=message, is_store_down=True, **frame)


def _sections(installation: Installation) -> dict[str, str]:
    sections = dict(_SECTIONS)
    for plugin in installation.plugins.loaded.values():
        sections |= plugin.pages()
    return sections


def _section_of(path: str, sections: dict[str, str]) -> str:
    first = path.split("/")[1]
    return next((title for title, href in sections.items() if href.split("/")[1] == first), "Changes")


def visit_of(request: Request, person: Annotated[Principal, Depends(principal_of)]) -> Visit:
    authorize(person, "view")
    installation: Installation = request.app.state.checkrein
    return Visit(request, person, installation, installation.current())


Visiting = Annotated[Visit, Depends(visit_of)]
