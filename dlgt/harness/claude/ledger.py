"""Each execution's tokens and cost.

Hooks carry neither. Tokens are in the transcripts, which are written up to 100 ms late. Cost is a
running total, given to the status line about 300 ms after a turn and to the transcript at exit.
"""

import json
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import trio
from attrs import define, field

from dlgt.harness.claude.reports import Hook, ToolUse
from dlgt.protocol.replies import Usage

_OPEN_ACCOUNTS = 32
_LOOKS, _LOOK_SECONDS = 40, 0.025
_WANTED_LINES = (b'"promptId"', b'"type":"assistant"', b'"type":"cost-state"')


@define
class _Total:
    """The running cost at some moment, once that is known."""

    usd: float | None = None


@define
class Account:
    execution_seq: int
    before: _Total
    after: _Total = field(factory=_Total)
    prompt_ids: set[str] = field(factory=set)
    # A message is written once for each of its blocks, so they are counted by id.
    messages: dict[str, Usage] = field(factory=dict)
    tool_use_ids: set[str] = field(factory=set)
    final_text: str | None = None
    closed: bool = False
    reported: Usage | None = None

    def usage(self) -> Usage:
        before, after = self.before.usd, self.after.usd
        messages = self.messages.values()
        return Usage(
            sum(message.input_tokens for message in messages),
            sum(message.cached_input_tokens for message in messages),
            sum(message.output_tokens for message in messages),
            None if before is None or after is None or after < before else round(after - before, 9),
        )


@define
class _Transcript:
    path: Path
    offset: int
    account: Account | None
    is_subagents: bool = False

    def read_new_entries(self) -> list[dict[str, Any]]:
        return list(self._entries()) if self.path.is_file() else []

    def _entries(self) -> Iterator[dict[str, Any]]:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self.offset += len(line)
                if any(wanted in line for wanted in _WANTED_LINES):
                    try:
                        yield json.loads(line)
                    except ValueError:
                        continue


class Ledger:
    def __init__(self) -> None:
        self.accounts: deque[Account] = deque(maxlen=_OPEN_ACCOUNTS)
        self._transcripts: list[_Transcript] = []
        self._total = _Total()
        self._reading = trio.Lock()

    def follow(self, transcript: Path) -> None:
        """A conversation has started or resumed. What its transcript already has is not ours."""
        if all(known.path != transcript for known in self._transcripts):
            size = transcript.stat().st_size if transcript.is_file() else 0
            self._transcripts.append(_Transcript(transcript, size, None))
            self._total = _Total(None if size else 0.0)

    def open(self, execution_seq: int) -> Account:
        account = Account(execution_seq, before=self._total)
        self._total = account.after
        self.accounts.append(account)
        self._transcripts = [
            transcript
            for transcript in self._transcripts
            if not transcript.is_subagents or transcript.account in self.accounts
        ]
        return account

    def follow_subagent(self, hook: Hook, account: Account) -> None:
        path = hook.transcript.with_suffix("") / "subagents" / f"agent-{hook.agent_id}.jsonl"
        for transcript in self._transcripts:
            if transcript.path == path:  # an earlier execution's subagent, put to work again
                transcript.account = account
                return
        size = path.stat().st_size if path.is_file() else 0
        self._transcripts.append(_Transcript(path, size, account, is_subagents=True))

    def note_cost(self, prompt_id: str | None, usd: float) -> None:
        if prompt_id is None:  # nothing has been asked in this conversation yet
            first = self.accounts[0].before if len(self.accounts) == 1 else self._total
            if first.usd is None:
                first.usd = usd
        elif self.accounts:
            # A task's notification that starts no turn has an id which no hook has given.
            account = self._account_of(prompt_id) or self.accounts[-1]
            if account.closed:
                account.after.usd = usd

    def _account_of(self, prompt_id: str) -> Account | None:
        return next((account for account in self.accounts if prompt_id in account.prompt_ids), None)

    async def catch_up(self) -> None:
        async with self._reading:
            transcripts = list(self._transcripts)
            news = await trio.to_thread.run_sync(
                lambda: [transcript.read_new_entries() for transcript in transcripts]
            )
            for transcript, entries in zip(transcripts, news, strict=True):
                for entry in entries:
                    self._enter(transcript, entry)

    async def catch_up_with(self, account: Account, batch: list[ToolUse]) -> None:
        """Quick tools end before the message that called them is written. No hook says when."""
        for _ in range(_LOOKS):
            await self.catch_up()
            if account.tool_use_ids.issuperset(tool.id for tool in batch):
                return
            await trio.sleep(_LOOK_SECONDS)

    def _enter(self, transcript: _Transcript, entry: dict[str, Any]) -> None:
        match entry:
            case {"type": "cost-state", "totalCostUSD": float() | int() as usd}:
                if transcript is [t for t in self._transcripts if not t.is_subagents][-1]:
                    self._total.usd = usd
            case {"type": "user", "promptId": str(prompt_id)} if not transcript.is_subagents:
                transcript.account = self._account_of(prompt_id) or transcript.account
                if transcript.account:
                    transcript.account.final_text = None
            case {"type": "assistant", "message": {"id": str(key), "usage": dict(used)} as message}:
                if account := transcript.account:
                    account.messages[key] = _usage(used)
                    calls = (b["id"] for b in message["content"] if b["type"] == "tool_use")
                    account.tool_use_ids.update(calls)
                    if not transcript.is_subagents and message.get("stop_reason") == "end_turn":
                        texts = (b["text"] for b in message["content"] if b["type"] == "text")
                        account.final_text = "".join(texts)


def _usage(used: dict[str, Any]) -> Usage:
    cached = used.get("cache_read_input_tokens") or 0
    fresh = (used.get("input_tokens") or 0) + (used.get("cache_creation_input_tokens") or 0)
    return Usage(fresh + cached, cached, used.get("output_tokens") or 0)
