"""Schemas by id, from a registry with Confluent's API. Its credentials appear in no message."""

import time
import weakref
from functools import lru_cache
from typing import Any
from urllib.parse import quote
from uuid import UUID

import httpx
import msgspec

from stream_miner.errors import InputError, UnavailableError
from stream_miner.inputs.events.avro import AvroSchema

_TIMEOUT_S = 5
_MOST_SCHEMAS = 1_000
_MOST_REFERENCES = 100
# An id that is unknown now may be registered later.
_FORGET_FAILURES_S = 10
# The registry's codes for no such subject, version and schema. Any other 404 means a wrong address.
_NOT_REGISTERED = (40401, 40402, 40403)


class _Reference(msgspec.Struct, frozen=True):
    subject: str
    version: int


class _Answer(msgspec.Struct, rename={"kind": "schemaType"}):
    schema: str | None = None
    kind: str = "AVRO"
    references: list[_Reference] | None = None
    error_code: int | None = None


class SchemaRegistry:
    def __init__(self, url: str) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL, UnicodeError:
            raise InputError("schema_registry must be one URL, as https://key:secret@host:8081") from None
        self._name = f"the schema registry at {address.netloc.decode()}"
        self._client = httpx.Client(
            base_url=address.copy_with(userinfo=b""),
            auth=(address.username, address.password) if address.userinfo else None,
            timeout=_TIMEOUT_S,
        )
        weakref.finalize(self, self._client.close)
        self._known = lru_cache(_MOST_SCHEMAS)(self._fetch)
        self._failures: dict[int | UUID, str] = {}
        self._forget_at = 0.0

    def schema(self, schema_id: int | UUID) -> AvroSchema | None:
        """None for a JSON schema. A ValueError refuses the event, and an UnavailableError means to wait."""
        if self._failures and time.monotonic() > self._forget_at:
            self._failures.clear()
        if schema_id not in self._failures:
            try:
                return self._known(schema_id)
            except ValueError as error:
                if not self._failures:
                    self._forget_at = time.monotonic() + _FORGET_FAILURES_S
                self._failures[schema_id] = f"schema {schema_id} {error}"
        raise ValueError(self._failures[schema_id])

    def _fetch(self, schema_id: int | UUID) -> AvroSchema | None:
        path = f"schemas/{'guids' if isinstance(schema_id, UUID) else 'ids'}/{schema_id}"
        # The registry's ids are signed. It takes a greater one for a wrong address, and we would wait.
        answer = self._get(path) if isinstance(schema_id, UUID) or schema_id < 2**31 else _Answer()
        if answer.schema is None:
            raise ValueError("is not in the registry")
        if answer.kind == "JSON":
            return None
        if answer.kind != "AVRO":
            raise ValueError(f"is {answer.kind}, and only Avro and JSON are read")
        *references, definition = self._definitions(answer, set())
        return AvroSchema(definition, references)

    def _definitions(self, answer: _Answer, seen: set[_Reference]) -> list[Any]:
        """The schemas that this one refers to, each once and before those that use it, and then itself."""
        if answer.schema is None:
            raise ValueError("refers to one that is not in the registry")
        definitions = []
        for reference in answer.references or ():
            if reference not in seen:
                seen.add(reference)
                if len(seen) > _MOST_REFERENCES:
                    raise ValueError(f"refers to over {_MOST_REFERENCES} others")
                path = f"subjects/{quote(reference.subject, safe='')}/versions/{reference.version}"
                # Old events may refer to a version that has since been soft-deleted.
                definitions += self._definitions(self._get(f"{path}?deleted=true"), seen)
        return [*definitions, msgspec.json.decode(answer.schema)]

    def _get(self, path: str) -> _Answer:
        try:
            response = self._client.get(path)
        except httpx.HTTPError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise UnavailableError(
                    f"{self._name} is not trusted ({error}): SSL_CERT_FILE can name its authority"
                ) from None
            raise UnavailableError(f"{self._name} does not answer: {error}") from None
        status = response.status_code
        if status in (401, 403):
            raise UnavailableError(
                f"{self._name} refused access ({status}): check schema_registry's credentials"
            )
        try:
            answer = msgspec.json.decode(response.content, type=_Answer)
        except ValueError:
            answer = _Answer()
        if (status == 200 and answer.schema) or (status == 404 and answer.error_code in _NOT_REGISTERED):
            return answer
        raise UnavailableError(f"{self._name} answered {status} with no schema")
