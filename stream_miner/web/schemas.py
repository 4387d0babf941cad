"""The API's queries and answers. Each is declared once, for checking, encoding and OpenAPI alike."""

from typing import Annotated, Any
from urllib.parse import parse_qsl

import msgspec
from fastapi import HTTPException
from msgspec import Struct

from stream_miner.recommend.recommender import Recommendation
from stream_miner.rules.records import Summary
from stream_miner.rules.rule_sets import Rule
from stream_miner.settings.values import about

MOST_ITEMS = 1_000
_REFERENCE = "#/components/schemas/{name}"


class SegmentQuery(Struct):
    segment: Annotated[str, about("Use only this segment's rules.")] = ""


class RulesQuery(SegmentQuery):
    item: Annotated[list[str], about("Only rules that hold all of these.", max_length=MOST_ITEMS)] = []
    limit: Annotated[int, about("The most rules.", ge=0, le=2**31 - 1)] = 2**31 - 1
    offset: Annotated[int, about("How many rules to skip.", ge=0, le=2**31 - 1)] = 0


class RecommendQuery(SegmentQuery):
    item: Annotated[list[str], about("An item in the cart.", max_length=MOST_ITEMS)] = []
    limit: Annotated[int, about("The most items.", ge=1, le=MOST_ITEMS)] = 5
    exclude: Annotated[list[str], about("An item never to offer.", max_length=MOST_ITEMS)] = []
    popular: Annotated[bool, about("Fill the remaining places with popular items.")] = True


class Rules(Struct, omit_defaults=True, kw_only=True):
    version: Annotated[int | None, about("Null before the first update.")]
    stale: Annotated[bool, about("Present when there may be a newer update.")] = False
    rules: list[Rule]


class Recommendations(Struct, omit_defaults=True, kw_only=True):
    version: Annotated[int | None, about("Null before the first update.")]
    stale: Annotated[bool, about("Present when there may be a newer update.")] = False
    items: list[Recommendation]


class Status(Struct):
    summary: Summary | None
    segments: list[str]
    stale: Annotated[str | None, about("Why the rules may be out of date.")]
    baskets_per_second: float | None = None
    lag: float | None = None
    update_age_seconds: float | None = None


class Refusal(Struct):
    detail: str


class Query[Fields: Struct]:
    """Stands in for the framework's own parameters, which would cost more than the recommendation."""

    def __init__(self, kind: type[Fields]) -> None:
        self._kind = kind
        self._schemas = msgspec.json.schema_components([kind])[1][kind.__name__]["properties"]
        self._repeated = [name for name, schema in self._schemas.items() if schema["type"] == "array"]

    def parse(self, query_string: bytes) -> Fields:
        given: dict[str, Any] = {name: [] for name in self._repeated}
        try:
            for name, value in parse_qsl(query_string.decode(), errors="strict"):
                if name in self._repeated:
                    given[name].append(value)
                elif name in self._schemas:
                    given[name] = value
                else:
                    raise ValueError(f"unknown parameter {name!r}: use {', '.join(self._schemas)}")
            return msgspec.convert(given, self._kind, strict=False)
        except UnicodeDecodeError:
            raise HTTPException(422, "the query is not UTF-8") from None
        except ValueError as error:
            raise HTTPException(422, str(error).replace("`$.", "`")) from None

    def parameters(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "in": "query", "description": schema["description"], "schema": schema}
            for name, schema in self._schemas.items()
        ]


def documented(answer: type[Struct], query: Query[Any] | None = None) -> dict[str, Any]:
    """The part of an OpenAPI operation that the framework cannot see."""
    refused = {"description": "Refused, with the reason.", "content": _content(Refusal)}
    return {
        "parameters": query.parameters() if query else [],
        "responses": {"200": {"content": _content(answer)}, "default": refused},
    }


def components() -> dict[str, Any]:
    schemas = msgspec.json.schema_components(
        [Rules, Recommendations, Status, Refusal], ref_template=_REFERENCE
    )
    return {"schemas": schemas[1], "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}


def _content(kind: type[Struct]) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": _REFERENCE.format(name=kind.__name__)}}}
