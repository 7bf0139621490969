"""The methods of the Python API, written once for both clients. Times are in seconds."""

import os
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

from dlgt.client.calls import Call, method, raising_families, stream
from dlgt.client.decoding import Item
from dlgt.client.options import LaunchOptions, NewSessionOptions, SessionOptions
from dlgt.client.pool import Pool
from dlgt.config.profiles import Profile, list_profiles
from dlgt.paths import Paths
from dlgt.protocol import replies
from dlgt.protocol.requests import Delivery
from dlgt.protocol.text import title_from


def _or_fresh(request_id: str | None) -> str:
    return f"python-{secrets.token_hex(12)}" if request_id is None else request_id


class Methods:
    def __init__(
        self,
        *,
        environment: Mapping[str, str] | None = None,
        caller: str | None = None,
        spawn: bool = True,
    ) -> None:
        """`environment` stands in for `os.environ`: it locates the daemon and the config file,
        and launches start from it. `caller` picks the roster's bindings. Without `spawn`, a call
        fails rather than start a daemon.
        """
        self._paths = Paths.from_environment(os.environ if environment is None else environment)
        self._caller = caller
        self._spawn = spawn
        self._pool = Pool(self._paths.socket)

    def close(self) -> None:
        """Let go of the idle connections, which keep the daemon running. Sessions go on."""
        self._pool.clear()

    def profiles(self, *, caller: str | None = None) -> list[Profile]:
        """The Profiles as that caller sees them. It only reads the config file: do not await it."""
        with raising_families():
            return list_profiles(caller or self._caller, self._paths.config)["profiles"]

    def _prompting(
        self, prompt: str, request_id: str | None, options: Mapping[str, Any]
    ) -> dict[str, Any]:
        named = {"prompt": prompt, "request_id": _or_fresh(request_id)}
        return {**options, **named, "caller": options.get("caller") or self._caller}

    @method
    def run(
        self,
        prompt: str,
        *,
        session: str | None = None,
        request_id: str | None = None,
        keep: bool = False,
        timeout: float | None = None,
        **options: Unpack[NewSessionOptions],
    ) -> Call[replies.Ran]:
        """Give a prompt to a `harness`, a `profile` or a `session`, and wait for the answer.

        A Session that this launches is stopped afterwards, unless `keep`.
        """
        own = {"session": session, "keep": keep, "timeout": timeout}
        return Call("session.run", replies.Ran, self._prompting(prompt, request_id, options) | own)

    @method
    def start(
        self,
        prompt: str,
        *,
        session: str | None = None,
        request_id: str | None = None,
        keep: bool = False,
        **options: Unpack[NewSessionOptions],
    ) -> Call[replies.Receipt]:
        """`run`, without waiting for the answer."""
        params = self._prompting(prompt, request_id, options)
        own = {"session": session, "keep": keep, "detach": True}
        return Call("session.run", replies.Receipt, params | own)

    @method
    def new(
        self, prompt: str, *, request_id: str | None = None, **options: Unpack[NewSessionOptions]
    ) -> Call[replies.Receipt]:
        """Create a Session that stays until it is stopped, and give it its first prompt."""
        params = self._prompting(prompt, request_id, options)
        if params.get("title") is None:
            params["title"] = title_from(str(prompt))
        return Call("session.create", replies.Receipt, params)

    @method
    def send(
        self,
        session: str,
        prompt: str,
        *,
        request_id: str | None = None,
        delivery: Delivery = "reject",
        execution: int | None = None,
        resume: bool = False,
        **options: Unpack[SessionOptions],
    ) -> Call[replies.Receipt]:
        """Give a Session another prompt. `delivery` says what to do if it is busy."""
        own = {"session": session, "delivery": delivery, "execution": execution, "resume": resume}
        named = {"prompt": prompt, "request_id": _or_fresh(request_id)}
        return Call("session.send", replies.Receipt, {**options, **own, **named})

    @method
    def wait(
        self,
        *sessions: str,
        request_ids: Sequence[str] = (),
        any: bool = False,
        timeout: float | None = None,
    ) -> Call[replies.Waited]:
        """Wait for each Session's active or latest execution, and for those requests."""
        params = {"sessions": sessions, "request_ids": request_ids, "any": any, "timeout": timeout}
        return Call("session.wait", replies.Waited, params)

    @method
    def fetch(
        self,
        session: str | None = None,
        *,
        cursor: str | None = None,
        wait: float = 0,
        until: Literal["any", "result"] = "any",
        screen: bool | int | None = None,
        max_bytes: int | None = None,
    ) -> Call[replies.Fetched]:
        """What is new since the cursor, in one Session or in all."""
        params = {"session": session, "all": session is None, "cursor": cursor, "wait": wait}
        page = {"until": until, "screen": screen, "max_bytes": max_bytes}
        return Call("session.fetch", replies.Fetched, params | page)

    @stream
    def follow(
        self, session: str | None = None, *, after: int | None = None, execution: int | None = None
    ) -> Call[Item]:
        """Messages, tool calls and results: of one execution, or of every Session without end."""
        params = {"session": session, "all": session is None, "after": after}
        return Call("session.follow", Item, params | {"execution": execution})

    @method
    def fork(
        self,
        session: str,
        *,
        request_id: str | None = None,
        title: str | None = None,
        alias: str | None = None,
        cwd: str | os.PathLike[str] | None = None,
        at: int | None = None,
        **options: Unpack[LaunchOptions],
    ) -> Call[replies.Changed]:
        """Create an idle Session with a copy of the conversation."""
        params = {"session": session, "request_id": _or_fresh(request_id), "cwd": cwd, "at": at}
        named = {"title": title, "alias": alias}
        return Call("session.fork", replies.Changed, {**options, **params, **named})

    @method
    def restart(self, session: str, **options: Unpack[LaunchOptions]) -> Call[replies.Changed]:
        """Replace the Session's processes, and keep its conversation."""
        return Call("session.restart", replies.Changed, {**options, "session": session})

    @method
    def cancel(
        self, session: str, *, queued: bool = False, timeout: float | None = None
    ) -> Call[replies.Canceled]:
        """Interrupt the active execution; with `queued`, drop the prompts that wait too."""
        params = {"session": session, "queued": queued, "timeout": timeout}
        return Call("session.cancel", replies.Canceled, params)

    @method
    def sleep(self, session: str) -> Call[replies.Changed]:
        """End an idle Session's processes until it is next needed."""
        return Call("session.sleep", replies.Changed, {"session": session})

    @method
    def stop(self, session: str, *, force: bool = False) -> Call[replies.Stopped]:
        """End the Session's processes, and return once they are gone."""
        return Call("session.stop", replies.Stopped, {"session": session, "force": force})

    @method
    def show(self, session: str) -> Call[replies.Shown]:
        """The Session and its latest result."""
        return Call("session.read", replies.Shown, {"session": session})

    @method
    def sessions(
        self,
        *,
        all: bool = False,
        name: str | None = None,
        state: replies.State | str | None = None,
        limit: int | None = None,
    ) -> Call[list[replies.Session]]:
        """The active Sessions; with `all`, the ended ones too. `name` is a glob."""
        params = {"all": all, "name": name, "state": state, "limit": limit}
        return Call("session.list", list[replies.Session], params, "sessions")

    @method
    def approvals(
        self, session: str | None = None, *, full: bool = False
    ) -> Call[list[replies.Pending]]:
        """The requests and questions that wait."""
        params = {"session": session, "full": full}
        return Call("approval.list", list[replies.Pending], params, "approvals")

    @method
    def answer(
        self,
        session: str,
        request: int,
        decision: Literal["allow", "deny"] | None = None,
        *,
        reason: str | None = None,
        text: str | None = None,
    ) -> Call[replies.Answered]:
        """Decide a request, or answer a question with `text`."""
        params = {"session": session, "request": request, "decision": decision}
        return Call("approval.answer", replies.Answered, params | {"reason": reason, "text": text})

    @method
    def turns(
        self, session: str, *, after: int = 0, limit: int | None = None, newest: bool = False
    ) -> Call[replies.Turns]:
        """Executions with their prompts and results, oldest first."""
        params = {"session": session, "after": after, "limit": limit, "newest": newest}
        return Call("turn.list", replies.Turns, params)

    @method
    def stats(
        self, *, by: Literal["profile", "harness", "model"] = "harness", since: float | None = None
    ) -> Call[list[replies.Stat]]:
        """Runs, success, duration, tokens and cost."""
        return Call("stats.read", list[replies.Stat], {"by": by, "since": since}, "stats")

    @method
    def remove(self, session: str) -> Call[replies.Removed]:
        """Delete the records of a Session that is not running."""
        return Call("session.remove", replies.Removed, {"session": session})

    @method
    def prune(
        self,
        session: str | None = None,
        *,
        keep_turns: int | None = None,
        older_than: float | None = None,
        dry_run: bool = False,
    ) -> Call[replies.Removed]:
        """Delete old executions of Sessions that are not running."""
        params = {"session": session, "keep_turns": keep_turns, "older_than": older_than}
        return Call("session.prune", replies.Removed, params | {"dry_run": dry_run})

    @method
    def events(self, session: str | None = None, *, after: int = 0) -> Call[list[replies.Event]]:
        """The lifecycle events so far."""
        return Call("event.read", list[replies.Event], {"session": session, "after": after})

    @stream
    def subscribe(self, session: str | None = None, *, after: int = 0) -> Call[replies.Event]:
        """The lifecycle events so far, and then each as it happens."""
        return Call("event.subscribe", replies.Event, {"session": session, "after": after})

    @method
    def scrollback(
        self, session: str, *, lines: int | None = None, before: str | None = None
    ) -> Call[replies.Scrollback]:
        """The rendered rows of the Session's terminal."""
        params = {"session": session, "lines": lines, "before": before}
        return Call("scrollback.read", replies.Scrollback, params)

    @method
    def logs(
        self, session: str, *, after: int = 0, limit_bytes: int | None = None
    ) -> Call[replies.RawOutput]:
        """A page of the terminal's raw bytes, which may hold secrets."""
        params = {"session": session, "after": after, "limit_bytes": limit_bytes}
        return Call("transcript.read_raw", replies.RawOutput, params)

    @method
    def models(self, harness: str, *, include_hidden: bool = False) -> Call[replies.Models]:
        """The models that a Harness offers."""
        params = {"harness": harness, "include_hidden": include_hidden}
        return Call("model.list", replies.Models, params)

    @method
    def harnesses(self, harness: str | None = None) -> Call[list[replies.Capabilities]]:
        """What each Harness can do."""
        return Call("harness.list", list[replies.Capabilities], {"harness": harness}, "harnesses")
