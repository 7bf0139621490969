"""The published schemas are current, and tell a good message from a bad one."""

import pytest
from jsonschema import Draft202012Validator, ValidationError

from specs import wire_schemas
from specs.wire_schemas import check_error, check_params, check_reply

EVENT = {"schema_version": 1, "seq": 1, "type": "session.idle", "session_id": "codex:1"}


def test_committed_schemas_are_current():
    committed = {path.name: path.read_text() for path in wire_schemas.DIRECTORY.iterdir()}
    assert committed == wire_schemas.files(), "run: python specs/wire_schemas.py"


def test_every_schema_is_valid_json_schema():
    for schema in wire_schemas.schemas().values():
        Draft202012Validator.check_schema(schema)


@pytest.mark.parametrize(
    "damage",
    [
        {"seq": "1"},
        {"surprise": 1},
        {"execution_seq": None},
        {"result_status": "fine"},
        {"session_id": "internal:1234"},
    ],
)
def test_a_damaged_reply_does_not_match(damage):
    check_reply("event.read", [EVENT])
    with pytest.raises(ValidationError):
        check_reply("event.read", [EVENT | damage])


@pytest.mark.parametrize("damage", [{"code": "OOPS"}, {"message": ""}, {"environment": {}}])
def test_a_damaged_error_does_not_match(damage):
    error = {"code": "NOT_FOUND", "message": "no such Session"}
    check_error(error)
    with pytest.raises(ValidationError):
        check_error(error | damage)


@pytest.mark.parametrize("damage", [{"max_bytes": 262145}, {"cursor": "x"}, {"wait": 1}])
def test_damaged_params_do_not_match(damage):
    params = {"session": "@a", "cursor": "04", "until": None}
    check_params("session.fetch", params)
    with pytest.raises(ValidationError):
        check_params("session.fetch", params | damage)
