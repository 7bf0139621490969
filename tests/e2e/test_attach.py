import os
import select
import shlex
import signal
import subprocess

import psutil
import pytest


class Person:
    """Somebody at a tmux pane with a shell in it."""

    def __init__(self, rig, name):
        self._rig = rig
        self._socket = rig.root / f"{name}.tmux"
        shell = "env PS1='shell> ' bash --norc --noprofile"
        self.tmux("new-session", "-d", "-x", "100", "-y", "30", shell)
        os.mkfifo(output := rig.root / f"{name}.output")
        self._output = os.open(output, os.O_RDWR)
        self.tmux("pipe-pane", f"cat > {shlex.quote(str(output))}")
        self.sees("shell>")

    def tmux(self, *command):
        argv = ["tmux", "-u", "-S", self._socket, "-f", "/dev/null", *command]
        return subprocess.check_output(
            argv, env=self._rig.environment, cwd=self._rig.work, text=True
        )

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def stops_seeing(self, text):
        self.sees(text, there=False)

    def sees(self, text, there=True):
        while (text in (screen := self.screen())) != there:
            assert select.select([self._output], [], [], 30)[0], f"no {text!r} in:\n{screen}"
            os.read(self._output, 1 << 20)

    def types(self, text, then="Enter"):
        self.tmux("send-keys", "-l", text)
        self.sees(text)
        # Without a key in between, Codex takes an Enter this quick for part of a paste.
        self.presses("End", *[then] if then else [])

    def confirms(self, dialog):
        """Claude Code takes no notice of keys in a dialog's first moments."""
        while dialog in self.screen():
            self.presses("Enter")
            if select.select([self._output], [], [], 0.5)[0]:
                os.read(self._output, 1 << 20)

    def presses(self, *keys):
        self.tmux("send-keys", *keys)

    def attaches(self, session, showing, *options):
        self.tmux("send-keys", f"clear; dlgt attach {session} {' '.join(options)}", "Enter")
        self.sees(showing)

    def detaches(self):
        self.presses("C-b", "d")
        self.sees("[detached from")

    def has_a_sane_terminal(self):
        self.tmux("send-keys", "stty -a | grep -o ' icanon .* echo '; echo done$?", "Enter")
        self.sees("done0")
        return (
            self.tmux("display", "-p", "#{cursor_flag}#{alternate_on}#{mouse_any_flag}") == "100\n"
        )


@pytest.fixture
def people(real):
    seated = []

    def seat():
        seated.append(Person(real, f"person-{len(seated)}"))
        return seated[-1]

    yield seat
    for person in seated:
        person.tmux("kill-server")


@pytest.fixture
def person(people):
    return people()


@pytest.fixture
def idle(real, harness):
    session = real.new("SAY:ready now", harness)
    real.result(session)
    return session


def test_a_person_approves_and_detaches_and_fetch_has_the_result(real, harness, person):
    session = real.new("ESCALATE:touch approved && echo went through", harness, approval="manual")
    assert real.settle(session)["session"]["state"] == "blocked"
    person.attaches(session, "1. Yes")
    person.confirms("1. Yes")
    real.wait_for_event(session, "session.idle")
    person.detaches()
    page = real.cli("fetch", session, "--until", "result", "--wait", "1m")
    assert page["sessions"][0]["results"][0]["final_text"] == "Tool said: went through"
    assert (real.work / "approved").exists()
    assert person.has_a_sane_terminal()


def test_a_person_who_attaches_is_shown_a_subagents_request(real, person):
    session = real.new("AGENT:BASH:touch by-child", approval="manual")
    assert real.settle(session)["session"]["state"] == "blocked"
    person.attaches(session, "1. Yes")
    person.confirms("1. Yes")
    real.wait_for_event(session, "session.idle")
    assert (real.work / "by-child").exists()


def test_after_a_persons_answer_a_programs_is_too_late(real, harness, person):
    session = real.new("ESCALATE:touch approved", harness, approval="manual")
    number = real.settle(session)["session"]["blocked_on"]["request"]
    person.attaches(session, "1. Yes")
    person.confirms("1. Yes")
    real.wait_for_event(session, "session.resumed")
    assert (
        real.cli("answer", session, "--request", str(number), "deny")["error"]["code"]
        == "NOT_FOUND"
    )


def test_a_typed_turn_is_an_execution_and_a_draft_never_joins_the_next_send(real, idle, person):
    person.attaches(idle, "ready now")
    refused = real.cli("send", idle, "--request-id", "x", "--", "hello")
    assert refused["error"]["code"] == "SESSION_ATTACHED"
    person.types("SAY:typed by hand")
    real.wait_for_event(idle, "session.idle", 2)
    result = real.result(idle)
    assert (result["origin"], result["final_text"]) == ("user", "typed by hand")
    person.types("!", then=None)
    person.types("touch draft", then=None)
    person.detaches()
    assert real.ask(idle, "SAY:clean")["final_text"] == "clean"
    assert real.model.prompts()[-1] == "SAY:clean"
    assert not list(real.work.iterdir())


def test_esc_cancels(real, harness, person):
    session = real.new("HANG", harness)
    real.model.wait_for("HANG")
    person.attaches(session, "esc to interrupt" if harness == "codex" else "HANG")
    person.presses("Escape")
    assert real.wait_for_event(session, "session.idle")["result_status"] == "canceled"
    person.detaches()
    assert real.ask(session, "SAY:clean")["final_text"] == "clean"


def test_claudes_clear_rotates_the_id_and_both_ids_address_the_session(real, person):
    session = real.new("SAY:ready now")
    real.result(session)
    person.attaches(session, "ready now")
    person.types("/clear")
    person.types("HISTORY")
    real.wait_for_event(session, "session.idle", 2)
    person.detaches()
    rotated = real.cli("show", session)["session"]["id"]
    assert rotated != session
    assert real.cli("restart", session)["session"]["id"] == rotated
    assert "ready now" not in str(real.model.requests[-1].body)
    real.cli("server", "stop")
    resumed = real.cli("send", rotated, "--resume", "--request-id", "x", "--", "SAY:resumed")
    assert resumed["session"]["id"] == rotated
    assert real.result(rotated)["final_text"] == "resumed"
    assert "HISTORY" in str(real.model.requests[-1].body)


def test_after_codexs_new_the_session_is_still_its_thread(real, person):
    session = real.new("SAY:ready now", "codex")
    real.result(session)
    person.attaches(session, "ready now")
    person.types("/new")
    person.stops_seeing("ready now")
    person.detaches()
    assert real.ask(session, "HISTORY")["final_text"] == "prompts: 2"
    person.attaches(session, "prompts: 2")


def test_a_dialog_that_a_person_leaves_open_is_never_answered_by_a_send(real, person):
    session = real.new("SAY:ready now")
    real.result(session)
    person.attaches(session, "ready now")
    person.types("/config")
    person.sees("Auto-compact")
    person.detaches()
    real.send(session, "SAY:after the dialog")
    assert real.settle(session)["session"]["blocked_on"]["kind"] == "dialog"
    assert real.cli("cancel", session)["result"]["status"] == "canceled"
    assert real.model.prompts() == ["SAY:ready now"]


def test_the_lease_is_exclusive_until_it_is_stolen(real, idle, people):
    first, second = people(), people()
    first.attaches(idle, "ready now")
    second.attaches(idle, "ALREADY_ATTACHED")
    second.attaches(idle, "ready now", "--steal")
    first.sees("another terminal has taken over")
    assert first.has_a_sane_terminal()
    second.types("SAY:from the second")
    assert real.wait_for_event(idle, "session.idle", 2)["result_status"] == "completed"


def test_the_session_follows_the_size_of_the_window_and_shows_the_same(real, idle, person):
    person.attaches(idle, "ready now")
    assert real.cli("scrollback", idle)["screen"] == {"rows": 30, "cols": 100}
    person.tmux("resize-window", "-x", "70", "-y", "20")
    person.types("a draft", then=None)
    assert real.cli("scrollback", idle)["screen"] == {"rows": 20, "cols": 70}
    while True:
        live = real.call("session.fetch", session=idle)["sessions"][0]["screen"]["live"]
        if person.screen().rstrip() == "\n".join(live):
            break
        person.sees("a draft")


@pytest.mark.parametrize("way_out", ["SIGTERM", "stop", "daemon killed"])
def test_the_terminal_is_restored_on_every_way_out(real, person, way_out):
    session = real.new("SAY:ready now", "codex")
    person.attaches(session, "ready now")
    if way_out == "SIGTERM":
        shell = psutil.Process(int(person.tmux("display", "-p", "#{pane_pid}")))
        shell.children(recursive=True)[-1].send_signal(signal.SIGTERM)
    elif way_out == "stop":
        real.cli("stop", session)
    else:
        real.daemon().kill()
    person.sees("shell>")
    assert person.has_a_sane_terminal()


def test_top_attaches_and_comes_back(real, people):
    real.result(session := real.new("SAY:shown in the dashboard", "codex", alias="@seen"))
    real.call("session.sleep", session=session)
    (person := people()).presses("dlgt top", "Enter")
    person.sees("1 asleep")
    person.presses("Enter")
    person.stops_seeing("HARNESS")
    person.sees("shown in the dashboard")
    person.presses("C-b", "d")
    person.sees("1 idle")
    person.presses("q")
    person.stops_seeing("HARNESS")
    assert person.has_a_sane_terminal()
