"""Fills in, from presets.toml, the field settings that the user did not give."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from stream_miner.errors import InputError

# Kafka Connect's and CloudEvents'. No preset's source has fields of these names.
_ANY_ENVELOPE = "payload|data?"


@cache
def presets() -> dict[str, dict[str, Any]]:
    return tomllib.loads(files(__package__).joinpath("presets.toml").read_text("utf-8"))


def with_preset(given: dict[str, Any]) -> dict[str, Any]:
    name = given["preset"].strip().lower()
    if name not in presets():
        raise InputError(f"preset cannot be {given['preset']!r}: the presets are {', '.join(presets())}")
    preset: dict[str, Any] = {
        key: tuple(value) if type(value) is list else value for key, value in presets()[name].items()
    }
    fallback = preset.pop("ids_fall_back", None)
    merged = {"envelope": _ANY_ENVELOPE} | preset | given
    for key in merged.keys() & {"envelope", *preset}:
        if merged[key] in ("none", ("none",)):
            merged[key] = None if merged[key] == "none" else ()
    for key in ("keep_if", "cancel_if"):
        # One more condition must not let in all the other events that share the topic.
        if given.get(key) and merged[key]:
            replaced = set(map(_field_of, given[key]))
            merged[key] = (*(text for text in preset[key] if _field_of(text) not in replaced), *given[key])
    if fallback:
        merged["id_field"] = tuple(_falling_back(path, fallback) for path in merged["id_field"])
        merged["line_field"] = _falling_back(merged["line_field"] or "", fallback)
    return merged


def _field_of(condition: str) -> str:
    return condition.partition("=")[0].rstrip("!").strip()


def _falling_back(path: str, fallback: dict[str, str]) -> str:
    if "|" in path or not path.startswith(fallback["from"]):
        return path
    return f"{path.removesuffix('?')}|{fallback['to']}{path.removeprefix(fallback['from'])}"
