"""A repository's labels on Gitea, as a target. The service makes up each label's id."""

import os

import httpx2
from pydantic import BaseModel

from checkrein import BadInput, FunctionTarget, NotFound

gitea = httpx2.AsyncClient(
    base_url=f"{os.environ['GITEA_URL']}/api/v1/repos/{os.environ['GITEA_REPOSITORY']}",
    headers={"Authorization": f"token {os.environ['GITEA_TOKEN']}"},
)


class Label(BaseModel):
    name: str
    color: str
    description: str = ""
    exclusive: bool = False
    is_archived: bool = False


async def read(id: int) -> Label | None:
    answer = await gitea.get(f"labels/{id}")
    if answer.status_code == 404:
        (await gitea.get("labels")).raise_for_status()  # Gitea also says 404 of a repository that is out of reach.
        return None
    return Label(**answer.raise_for_status().json())


async def write(id: int | None, label: Label | None) -> int | None:
    if label is None:
        # Deleting a label also takes it off its issues, and bringing the label back wouldn't mend that.
        used = await gitea.get("issues", params={"labels": (await read(id)).name, "state": "all", "limit": 1})
        if used.raise_for_status().json():
            raise BadInput(f"Label {id} is on an issue or a pull request, so it stays.")
        answer = await gitea.delete(f"labels/{id}")
    elif id and await read(id):
        answer = await gitea.patch(f"labels/{id}", json=label.model_dump())
    else:
        answer = await gitea.post("labels", json=label.model_dump())
    if answer.is_client_error:  # This tells Checkrein that nothing was changed.
        raise BadInput(f"Gitea answered {answer.status_code}: {answer.json()['message']}")
    answer.raise_for_status()
    return label and answer.json()["id"]


labels = FunctionTarget("labels", read, write)


@labels.tool
async def list_labels(page: int = 1) -> list[dict]:
    """List one page of the repository's labels, with their ids."""
    return (await gitea.get("labels", params={"page": page})).raise_for_status().json()


@labels.change
def create_label(name: str, color: str, description: str = "") -> Label:
    """Create a label. A color is six hexadecimal digits, such as ee0701."""
    return Label(name=name, color=color.removeprefix("#").lower(), description=description)


@labels.change
async def rename_label(id: int, name: str) -> Label:
    """Give a label another name."""
    if label := await read(id):
        return label.model_copy(update={"name": name})
    raise NotFound(f"There is no label {id}. List the labels, and use one of their ids.")


@labels.change
def delete_label(id: int) -> None:
    """Delete a label that no issue has."""
