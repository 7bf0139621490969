import base64
import json


def test_a_client_that_stops_reading_stalls_nothing_and_is_repainted(dlgt):
    session = dlgt.new("LATE:attached FLOOD:30000 SAY:the end")
    connection = dlgt.connect()
    connection.call("session.attach", {"session": session})
    dlgt.model.open_gate("attached")
    assert dlgt.result(session)["final_text"] == "the end"
    shown = b""
    while b"the end" not in shown[-5000:]:
        shown += base64.b64decode(json.loads(connection.receive_line())["data"])
    assert shown.count(b"row ") < 15000
