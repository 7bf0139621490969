"""Counting a Session's tokens against its budgets."""

from functools import partial

from attrs import evolve

from dlgt.core.spec import Limits
from dlgt.protocol.replies import Cause, Failure, Result, Usage
from dlgt.store import turns
lazy from dlgt.daemon.session import Session


class Meter:
    __slots__ = ("_active", "_session", "_spent")

    def __init__(self, session: Session) -> None:
        self._session = session
        self._active: Usage | None = None
        self._spent: dict[int, int] | None = None

    def _by_execution(self) -> dict[int, int]:
        if self._spent is None:
            self._spent = turns.tokens_by_execution(
                self._session.directory.store.db, self._session.key
            )
        return self._spent

    @property
    def active(self) -> Usage:
        """What the active execution has used so far."""
        return self._active or Usage()

    def left_for_next(self, limits: Limits) -> int | None:
        """What an execution may use, if anything limits it."""
        left = [limits.turn_budget_tokens] if limits.turn_budget_tokens else []
        if limits.budget_tokens:
            left.append(limits.budget_tokens - sum(self._by_execution().values()))
        return min(left, default=None)

    def count(self, execution_seq: int, usage: Usage) -> Failure | None:
        """Note an execution's usage so far, and say if the active one must end for it."""
        session, limits = self._session, self._session.spec.limits
        if (execution := session.lifecycle.execution) and execution.seq == execution_seq:
            self._active = usage
            if usage.tokens > (limits.turn_budget_tokens or usage.tokens):
                return _breach("execution", usage.tokens, limits.turn_budget_tokens)
        else:
            meter = partial(turns.meter, session=session.key, execution_seq=execution_seq)
            session.write(partial(meter, usage=usage))
        if limits.budget_tokens:
            self._by_execution()[execution_seq] = usage.tokens
            if (spent := sum(self._by_execution().values())) > limits.budget_tokens:
                return _breach("Session", spent, limits.budget_tokens)
        return None

    def complete(self, result: Result) -> Result:
        """One that is cut short has the usage that was last reported."""
        usage, self._active = result.usage or self._active, None
        if usage and self._session.spec.limits.budget_tokens:
            self._by_execution()[result.execution_seq] = usage.tokens
        return evolve(result, usage=usage)


def _breach(whose: str, used: int, budget: int | None) -> Failure:
    return Failure(Cause.BUDGET_EXCEEDED, f"the {whose} used {used:,} tokens of its {budget:,}")
