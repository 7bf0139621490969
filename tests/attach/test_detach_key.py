import pytest

from dlgt.cli.detach_key import DetachKey

DETACHING = {
    "plain": b"\x02d",
    "kitty": b"\x1b[98;5ud",
    "kitty with releases": b"\x1b[98;5u\x1b[98;5:3u\x1b[100u",
    "kitty with num lock": b"\x1b[98;133u\x1b[100;129u",
    "modifyOtherKeys": b"\x1b[27;5;98~d",
}


def through(*reads):
    key = DetachKey()
    return b"".join(map(key.filter, reads)), key.pressed


@pytest.mark.parametrize("keys", DETACHING.values(), ids=DETACHING)
def test_ctrl_b_d_detaches_in_every_spelling_however_it_is_split(keys):
    # A read that ends in a lone ESC is the Esc key, which must not be held back.
    for cut in (cut for cut in range(len(keys)) if not keys[:cut].endswith(b"\x1b")):
        passed, pressed = through(b"abc" + keys[:cut], keys[cut:] + b"after")
        assert pressed
        assert passed.replace(b"\x1b[98;5:3u", b"") == b"abc"


@pytest.mark.parametrize(
    ("typed", "passed"),
    [(b"\x02\x02d", b"\x02d"), (b"\x02x", b"\x02x"), (b"d\x1b", b"d\x1b"), (b"\x1b[A", b"\x1b[A")],
)
def test_other_keys_reach_the_session(typed, passed):
    assert through(typed) == (passed, False)


def test_a_paste_that_holds_the_detach_keys_is_text():
    paste = b"\x1b[200~a\x02db\x1b[201~"
    assert through(paste[:-3], paste[-3:]) == (paste, False)
    assert through(paste, b"\x02d") == (paste, True)
