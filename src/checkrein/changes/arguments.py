"""What targets share in describing their tools' arguments."""

from functools import lru_cache
from typing import Any

from pydantic import BaseModel, Field
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from checkrein.journal.records import Json
from checkrein.store.paging import DEFAULT_LIMIT, MAX_LIMIT
from checkrein.validation import StrictModel


class PageArguments(StrictModel):
    limit: int = Field(default=DEFAULT_LIMIT, ge=1, le=MAX_LIMIT, description="The most items to return.")
    cursor: str | None = Field(default=None, description="The next_cursor of the previous page.")


class _WithoutTitles(GenerateJsonSchema):
    """Titles only repeat the names, and cost a model's attention."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        return {name: value for name, value in super().model_schema(schema).items() if name != "title"}


@lru_cache(maxsize=256)
def _generated_schema(model: type[BaseModel]) -> Json:
    return model.model_json_schema(schema_generator=_WithoutTitles)


def input_schema(model: type[BaseModel]) -> Json:
    """With no `$ref`, which some MCP clients can't follow."""
    schema = dict(_generated_schema(model))
    definitions = schema.pop("$defs", {})

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return [inline(item) for item in node]
        if not isinstance(node, dict):
            return node
        referred = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
        return {name: inline(value) for name, value in (referred | node).items() if name != "$ref"}

    inlined: Json = inline(schema)
    return inlined
