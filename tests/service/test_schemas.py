"""The JSON Schemas under docs/schemas, against the structs and against a real daemon's output."""

import json

from jsonschema import Draft202012Validator

from tests import audit
from tests.schemas import FOLDER, schemas
from tests.service.test_daemon import SMALL, random_events


def committed():
    return {path.name: json.loads(path.read_text()) for path in FOLDER.glob("*.json")}


def test_the_committed_schemas_are_current():
    assert committed() == schemas(), "run: python -m tests.schemas"
    for schema in committed().values():
        Draft202012Validator.check_schema(schema)


def test_real_records_fit_and_have_every_field_between_them(shop, tmp_path):
    events = [each | {"store": "ab"[number % 2]} for number, each in enumerate(random_events(0, 100))]
    (tmp_path / "items.csv").write_text(f"item,name\n{events[50]['items'][0]},Milk\n")
    shop.create(shop.input)
    shop.send(events)
    features = {"segment_field": "store", "trend": "20s", "max_length": 2}
    shop.run_until_idle(**SMALL, **features, catalogue=tmp_path / "items.csv", catalogue_name="name")

    for name, topic in {"rule": shop.output, "summary": f"{shop.output}.windows"}.items():
        records = audit.read_topic(shop.kafka, topic)
        keys, values = [each.key() for each in records], [each.value() for each in records if each.value()]
        for file, written in {f"{name}-key.json": keys, f"{name}.json": values}.items():
            schema, decoded = committed()[file], [audit.decode(each) for each in written]
            validator = Draft202012Validator(schema)
            for each in decoded:
                validator.validate(each)
            assert set().union(*decoded) == schema["properties"].keys()
            assert not validator.is_valid(decoded[0] | {"segment": 1})
            assert not validator.is_valid({})
