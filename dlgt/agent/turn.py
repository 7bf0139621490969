"""One turn: call the model, run its tools, and go on until it has answered."""

import trio
from attrs import evolve, frozen

from dlgt.agent import calls
from dlgt.agent.compaction import choose_cut, compact, older_than
from dlgt.agent.context import Context
from dlgt.agent.entries import Entry, Opening, Reply, Said, estimate_tokens
from dlgt.agent.instructions import compose_system
from dlgt.agent.link import Link
from dlgt.agent.providers import Model, find_endpoint
from dlgt.agent.session import Session
from dlgt.agent.tools.dispatch import carry_out, definitions
from dlgt.agent.wire.exchange import Fault, Piece, Question, Remedy, Stop
from dlgt.protocol.replies import Cause, Failure, Usage

_MAX_STEERED_CHARACTERS = 4_000_000
_TAKING_SECONDS = 5


class Turn:
    def __init__(self, session: Session, execution: int, token_limit: int | None) -> None:
        self.session = session
        self.execution = execution
        self.token_limit = token_limit
        self.spent = 0
        self.context = Context([])
        self.scope = trio.CancelScope()
        # These wait for the next model call. The daemon holds the notes until then.
        self.steers: list[Said] = []
        self.has_notes = False
        self.attempts = 0

    @property
    def is_steered(self) -> bool:
        return bool(self.steers)

    def steer(self, text: str) -> bool:
        waiting = sum(len(said.text) for said in self.steers)
        if self.scope.cancel_called or waiting > _MAX_STEERED_CHARACTERS:
            return False
        self.steers.append(Said(text, "steer"))
        self.session.changes.notify()
        return True

    async def run(self, said: list[Said], model: Model) -> None:
        """Raises Fault unless the model has answered. It does not yield after it has decided to
        end, so a steer is either seen by the model or refused.
        """
        await self._open(said)
        while True:
            answer = await self._next_answer(model)
            if answer.stop is not Stop.FINISHED:
                # Its calls and reasoning may be cut off, and could not be sent back.
                await self.record(Reply(answer.reply.text))
                raise _unfinished(answer)
            await self.record(answer.reply)
            if answer.reply.calls:
                await carry_out(self, answer.reply.calls)
            elif not self.is_steered:
                return

    async def record(self, *entries: Entry) -> None:
        first = await self.session.history.append(self.session.id, self.execution, entries)
        for position, entry in enumerate(entries, first):
            self.context.add(position, entry)

    async def _open(self, said: list[Said]) -> None:
        session = self.session
        self.context = Context(await session.history.extend(session.id, self.execution, said))
        if not session.has_read_instructions:
            if (opening := await self._instructed(self.context.opening)) != self.context.opening:
                await self.record(opening)
            session.has_read_instructions = True

    async def _instructed(self, opening: Opening) -> Opening:
        settings = self.session.settings
        system = await trio.to_thread.run_sync(compose_system, settings, abandon_on_cancel=True)
        return evolve(opening, system=system, tools=definitions(settings.options.tools))

    async def _next_answer(self, model: Model) -> calls.Answer:
        options = self.session.settings.options
        window = options.context_tokens or model.provider.context_tokens
        tried = {Remedy.NONE, Remedy.RETRY}
        while True:
            await self._take_waiting()
            if self.context.tokens() * 100 > window * options.compact_at_percent:
                keep = window * options.compact_keep_percent // 100
                await self._compact(model, window, keep, worth=window // 20)
                await self._take_waiting()
            question = Question(
                model=model,
                options=options,
                messages=self.context.messages(model.provider.name),
                system=self.context.opening.system,
                tools=self.context.opening.tools,
                cache_key=self.session.id,
            )
            try:
                return await self._ask(question, is_shown=True)
            except Fault as fault:
                if fault.remedy in tried or not await self._remedy(fault.remedy, model, window):
                    raise
                tried.add(fault.remedy)
                self.session.link.retrying(fault.failure.message)

    async def _take_waiting(self) -> None:
        while self.has_notes or self.steers:
            notes = []
            if self.has_notes:
                self.has_notes = False
                with trio.CancelScope(shield=True) as taking:  # each is given out only once
                    taking.relative_deadline = _TAKING_SECONDS
                    notes = (await self.session.link.call("_dlgt/take_notes"))["notes"]
            steers, self.steers = self.steers, []
            await self.record(*(Said(note, "note") for note in notes), *steers)

    async def _remedy(self, remedy: Remedy, model: Model, window: int) -> bool:
        if remedy is Remedy.COMPACT:
            return await self._compact(model, window, keep=0, worth=0)
        if opening := self.context.without_reasoning():
            await self.record(opening)
        return opening is not None

    async def _compact(self, model: Model, window: int, keep: int, worth: int) -> bool:
        """Keeps about `keep` tokens whole, and does nothing unless it replaces `worth`."""
        older = older_than(self.context, cut := choose_cut(self.context, keep))
        if not older or estimate_tokens(older) < worth:
            return False
        opening = await compact(
            self.context, cut, window, lambda text: self._summarize(model, text)
        )
        await self.record(await self._instructed(opening))
        return True

    async def _summarize(self, model: Model, prompt: str) -> str:
        """A summary that was cut short still serves."""
        return (await self._ask_once(model, prompt)).reply.text

    async def consult(self, model: Model, prompt: str) -> str:
        if (answer := await self._ask_once(model, prompt)).stop is not Stop.FINISHED:
            raise _unfinished(answer)
        return answer.reply.text

    async def _ask_once(self, model: Model, prompt: str) -> calls.Answer:
        """Outside the conversation, and with no tools."""
        options = self.session.settings.options
        question = Question(model=model, options=options, messages=[Said(prompt)])
        return await self._ask(question, is_shown=False)

    async def _ask(self, question: Question, is_shown: bool) -> calls.Answer:
        session = self.session
        endpoint = find_endpoint(question.model.provider, session.settings.environment)
        watcher = _Watcher(self, session.link, is_shown)
        return await calls.ask(session.clients, endpoint, question, watcher)


@frozen
class _Watcher:
    turn: Turn
    link: Link
    is_shown: bool

    def before_attempt(self) -> None:
        turn = self.turn
        if turn.token_limit is not None and turn.spent >= turn.token_limit:
            message = f"the execution has used {turn.spent} of its {turn.token_limit} tokens"
            raise Fault(Failure(Cause.BUDGET_EXCEEDED, message))
        turn.attempts += 1

    async def show(self, piece: Piece) -> None:
        if self.is_shown:
            await self.link.update(
                "agent_thought_chunk" if piece.is_thought else "agent_message_chunk",
                content={"type": "text", "text": piece.text},
                messageId=f"{self.turn.execution}.{self.turn.attempts}.{piece.message}",
            )

    def spend(self, usage: Usage) -> None:
        if tokens := usage.input_tokens + usage.output_tokens:
            self.turn.spent += tokens
            self.link.spent(usage)

    def retrying(self, reason: str) -> None:
        self.link.retrying(reason)


def _unfinished(answer: calls.Answer) -> Fault:
    if answer.stop is Stop.OUTPUT_LIMIT:
        message = "the model reached its output limit; see the Harness option max_output_tokens"
        return Fault(Failure(Cause.OUTPUT_LIMIT, message, answer.reason))
    reason = str(answer.reason)[:100]
    return Fault(Failure(Cause.PROVIDER_ERROR, f"the model stopped with {reason}", reason))
