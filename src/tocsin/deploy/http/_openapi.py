"""The OpenAPI description of /score, from the columns of the model in service."""

from typing import Any

from tocsin.deploy.http._requests import Address
from tocsin.deploy.http._settings import Limits
from tocsin.tables.schema import Column, DatePart, Number, Schema, by_columns

Json = dict[str, Any]

_MOST_EXAMPLES = 12
_REFUSALS = {
    "400": "The body cannot be parsed.",
    "401": "The token is missing or wrong.",
    "409": "The sequence number is too old, or was used for other rows.",
    "413": "Too many bytes or rows.",
    "415": "The body is neither JSON nor CSV.",
    "422": "A row or a cell is wrong.",
    "429": "Too many streams.",
    "503": "The stream's state could not be saved.",
}
_RESULT = {
    "score": {"type": ["number", "null"], "description": "Higher is stranger."},
    "p_value": {"type": ["number", "null"]},
    "alarm": {"type": "boolean"},
    "status": {"enum": ["ok", "partial", "unscored", "changed"]},
    "reason": {"type": "string", "description": "Empty unless the row alarms."},
}
_REFUSAL = {
    "detail": {"type": "string"},
    "row": {"type": ["integer", "null"], "description": "Counted from 1."},
    "column": {"type": ["string", "null"]},
}


def with_score(document: Json, schema: Schema, limits: Limits, *, needs_token: bool) -> Json:
    """`document`, as FastAPI wrote it, completed with what depends on the model."""
    address = Address.model_json_schema()["properties"]
    rows = {"type": "array", "items": _named("Row"), "maxItems": limits.max_rows}
    answer = {
        "rows": {"type": "array", "items": _named("Result")},
        "notices": {"type": "array", "items": {"type": "string"}},
    }
    body = _json(_object({"rows": rows} | address, ["rows"]))
    document["paths"]["/score"]["post"] |= {
        "parameters": [
            {"name": name, "in": "query", "schema": own} for name, own in address.items()
        ],
        "requestBody": {
            "required": True,
            "content": body | {"text/csv": {"schema": {"type": "string"}}},
        },
        "responses": {
            "200": {"description": "A result per row.", "content": _json(_object(answer, ["rows"]))}
        }
        | {
            code: {"description": text, "content": _json(_named("Refusal"))}
            for code, text in _REFUSALS.items()
        },
    }
    components = document.setdefault("components", {})
    components.setdefault("schemas", {}).update(
        Row=_row(schema),
        Result=_object(_RESULT, list(_RESULT)),
        Refusal=_object(_REFUSAL, list(_REFUSAL)),
    )
    if needs_token:
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        document["paths"]["/health"]["get"]["security"] = []
    return document


def _row(schema: Schema) -> Json:
    cells: Json = {column.name: _cell(column) for column in schema.columns}
    for machine in by_columns(schema.by):
        cells[machine] = {"type": ["string", "number"], "description": "The machine."}
    required = [name for name in cells if name not in schema.optional]
    if clock := schema.with_role("clock"):
        cells[clock] = {"type": ["string", "number", "null"], "description": "The row's time."}
    return _object(cells, required)


def _cell(column: Column) -> Json:
    if isinstance(column, Number):
        return {"type": ["number", "boolean", "null"]}
    examples = ["2025-01-31T08:00"] if isinstance(column, DatePart) else column.levels
    return {"type": ["string", "number", "null"], "examples": examples[:_MOST_EXAMPLES]}


def _object(properties: Json, required: list[str]) -> Json:
    return {"type": "object", "properties": properties, "required": required}


def _named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}
