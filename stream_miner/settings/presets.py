"""Fills in, from presets.toml, the field settings that the user did not give."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import msgspec

from stream_miner.errors import InputError

if TYPE_CHECKING:
    from stream_miner.settings.mining import Settings

# The envelopes of Kafka Connect and CloudEvents. No preset's source has fields of these names.
_ANY_ENVELOPE = "payload|data?"
_CONDITIONS = ("keep_if", "cancel_if")


@cache
def presets() -> dict[str, dict[str, Any]]:
    return tomllib.loads(files(__package__).joinpath("presets.toml").read_text("utf-8"))


def traits(preset: str | None) -> dict[str, Any]:
    """The habits of a preset's source that no setting can express."""
    return dict(_definition(preset).get("traits", {})) if preset else {}


def with_preset(given: dict[str, Any]) -> dict[str, Any]:
    return _merge(_fields(_definition(given["preset"])), given, given["preset"])


def for_export(settings: Settings) -> Settings:
    """The settings for a table. A preset then names the columns of its shop's export, and no paths."""
    if not settings.preset:
        return settings
    if "export" not in (preset := _definition(settings.preset)):
        raise InputError("this preset reads events, in JSON Lines or Parquet; for a table, name its columns")
    return _redefined(settings, _fields(preset["export"]))


def as_first_released(settings: Settings) -> Settings:
    """What the same choices of the user gave in version 0.1.0, whose stored baskets are still good."""
    if not settings.preset:
        return settings
    preset = _definition(settings.preset)
    return _redefined(settings, _fields(preset | preset.get("first_released", {})))


def _definition(preset: str) -> dict[str, Any]:
    if (name := preset.strip().lower()) not in presets():
        raise InputError(f"preset cannot be {preset!r}: the presets are {', '.join(presets())}")
    return presets()[name]


def _fields(definition: dict[str, Any]) -> dict[str, Any]:
    fields = {"envelope": _ANY_ENVELOPE} | {k: v for k, v in definition.items() if type(v) is not dict}
    return {key: tuple(value) if type(value) is list else value for key, value in fields.items()}


def _redefined(settings: Settings, fields: dict[str, Any]) -> Settings:
    """The settings with these fields in place of the preset's. What the user has changed stays changed."""
    assert settings.preset
    usual, given, unset = with_preset({"preset": settings.preset}), {}, {}
    for key in (usual.keys() | fields.keys()) - {"preset"}:
        value = getattr(settings, key)
        unset[key] = () if type(value) is tuple else None
        if not value and key in usual:
            given[key] = ("none",) if type(value) is tuple else "none"
        elif key in _CONDITIONS:
            given[key] = tuple(text for text in value if text not in usual.get(key, ()))
        elif value != usual.get(key):
            given[key] = value
    given = {key: value for key, value in given.items() if value}
    return msgspec.structs.replace(settings, **unset | _merge(fields, given, settings.preset))


def _merge(fields: dict[str, Any], given: dict[str, Any], preset: str) -> dict[str, Any]:
    merged = fields | given
    for key in fields:
        if merged[key] in ("none", ("none",)):
            merged[key] = None if merged[key] == "none" else ()
    for key in _CONDITIONS:
        # The user's condition is added to the preset's, which keep out the other events that share the topic.
        if given.get(key) == ("none",):
            merged[key] = ()
        elif given.get(key):
            replaced = set(map(_field_of, given[key]))
            merged[key] = (
                *(text for text in fields.get(key, ()) if _field_of(text) not in replaced),
                *given[key],
            )
    if fallback := traits(preset).get("ids_fall_back"):
        merged["id_field"] = tuple(_falling_back(path, fallback) for path in merged["id_field"])
        merged["line_field"] = _falling_back(merged["line_field"] or "", fallback)
    return merged


def _field_of(condition: str) -> str:
    return condition.partition("=")[0].rstrip("!? ").strip()


def _falling_back(path: str, fallback: dict[str, str]) -> str:
    if "|" in path or not path.startswith(fallback["from"]):
        return path
    return f"{path.removesuffix('?')}|{fallback['to']}{path.removeprefix(fallback['from'])}"
