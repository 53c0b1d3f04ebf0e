"""The JSON Schema of events, made from their classes."""

from typing import Any

import msgspec

from reidstream.events import Event


def event_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Event)
    for definition in schema["$defs"].values():  # The classes' defaults are for their makers: every field is emitted.
        definition["required"] = list(definition["properties"])
        for field in definition["properties"].values():
            field.pop("default", None)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "reidstream event", **schema}
