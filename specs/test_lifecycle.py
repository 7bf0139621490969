"""What holds of a Session's lifecycle for any order of commands and signals."""

from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from dlgt.core import inputs
from dlgt.core.lifecycle import (
    TABLE,
    Announce,
    Confirm,
    Deliver,
    Interrupt,
    Lifecycle,
    Terminate,
    step,
)
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import (
    Blocker,
    Cause,
    Failure,
    Origin,
    Result,
    State,
    Status,
    TextSource,
    Usage,
)

EXECUTING = {State.BUSY, State.BLOCKED, State.CANCELING}
IN_TRANSITION = {State.STARTING, State.STOPPING, State.RESTARTING}
SEND_REFUSALS = {
    State.BUSY: "SESSION_BUSY",
    State.CANCELING: "SESSION_BUSY",
    State.BLOCKED: "SESSION_BLOCKED",
}
STATE_AFTER_EVENT = {"ready": "idle", "resumed": "busy"}

texts = st.sampled_from(["", "one", "two"])
failures = st.builds(Failure, st.sampled_from(Cause), st.just("it broke"))
endings = st.one_of(
    st.builds(inputs.Finished, st.just(Status.COMPLETED), texts, st.sampled_from(TextSource)),
    st.builds(inputs.Finished, st.just(Status.FAILED), texts, error=failures),
    st.just(inputs.Finished(Status.CANCELED)),
)
progress = st.one_of(
    st.just(inputs.Submitted()),
    st.builds(inputs.Blocked, st.builds(Blocker, st.just("permission"), texts)),
    st.just(inputs.Resumed()),
    st.builds(inputs.Retrying, texts),
    endings,
)
signals = st.one_of(
    progress,
    st.just(inputs.Ready()),
    st.builds(inputs.Began, st.sampled_from([Origin.USER, Origin.PROVIDER])),
    st.just(inputs.Quiescent()),
    st.builds(inputs.Exited, st.none() | failures),
)


class LifecycleMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.lifecycle = Lifecycle()
        self.now_ms = 1000
        self.accepted = []
        self.results = []
        self.announced = State.STARTING
        self.last_ending = None
        self.interrupts = Counter()
        self.breach = None

    @property
    def state(self):
        return self.lifecycle.state

    def apply(self, happening):
        self.lifecycle, effects = step(self.lifecycle, happening, self.now_ms)
        for effect in effects:
            self.observe(effect, happening)
        if isinstance(happening, inputs.Finished) and self.state in EXECUTING:
            self.last_ending = happening
        concluded = [effect for effect in effects if isinstance(effect, Result)]
        told = [e for e in effects if isinstance(e, Announce) and e.result_status]
        assert [(r.execution_seq, r.status) for r in concluded] == [
            (e.execution_seq, e.result_status) for e in told
        ], "a result and the state that follows it are published together"
        return effects

    def observe(self, effect, cause):
        match effect:
            case Announce(type="provider.retrying"):
                assert effect.execution_seq == self.accepted[-1]
            case Announce():
                name = effect.type.removeprefix("session.")
                self.announced = State(STATE_AFTER_EVENT.get(name, name))
                if name == "busy":
                    self.accepted.append(effect.execution_seq)
                    self.last_ending = self.breach = None
            case Result():
                self.check_result(effect, cause)
                self.results.append(effect)
            case Deliver():
                assert isinstance(cause, inputs.Submit)
            case Interrupt():
                assert isinstance(cause, inputs.Cancel)
                self.interrupts[self.lifecycle.execution.seq] += 1
            case Terminate():
                assert isinstance(cause, inputs.Stop | inputs.Restart)
            case Confirm():
                assert effect.execution_seq == self.lifecycle.execution.seq

    def check_result(self, result, cause):
        assert result.final_text == (self.last_ending.text if self.last_ending else "")
        assert (result.error is None) == (result.status is Status.COMPLETED)
        assert result.started_at_ms <= result.completed_at_ms
        reported = self.last_ending.status if self.last_ending else Status.CANCELED
        expected = {inputs.Quiescent: reported, inputs.Exited: Status.FAILED}
        if isinstance(cause, inputs.Withdraw):
            assert (result.status, result.error) == (cause.status, cause.error)
        elif isinstance(cause, inputs.Quiescent) and self.breach:
            assert (result.status, result.error) == (Status.FAILED, self.breach)
        else:
            assert result.status is expected.get(type(cause), Status.INTERRUPTED)

    def refusal_of(self, command):
        before = self.lifecycle
        try:
            self.apply(command)
        except DlgtError as error:
            assert self.lifecycle is before
            return error.code
        return None

    @rule(prompt=texts)
    def send(self, prompt):
        if self.state is State.IDLE:
            assert self.apply(inputs.Submit(prompt)).count(Deliver(prompt)) == 1
            assert self.state is State.BUSY
        else:
            expected = SEND_REFUSALS.get(self.state, "SESSION_UNAVAILABLE")
            assert self.refusal_of(inputs.Submit(prompt)) == expected

    @rule(status=st.sampled_from([Status.CANCELED, Status.INTERRUPTED]), error=failures)
    def withdraw(self, status, error):
        before, command = self.lifecycle, inputs.Withdraw(status, error)
        if before.state is State.IDLE or before.state.is_terminal:
            self.accepted.append(before.execution_seq + 1)
            self.last_ending = None
            assert [type(effect) for effect in self.apply(command)] == [Result, Announce]
            assert self.state is before.state
        else:
            assert self.refusal_of(command) == SEND_REFUSALS.get(self.state, "SESSION_UNAVAILABLE")

    @rule(breach=st.none() | failures)
    def cancel(self, breach):
        before, command = self.lifecycle, inputs.Cancel(breach)
        if before.state in IN_TRANSITION:
            assert self.refusal_of(command) == "SESSION_UNAVAILABLE"
        elif before.state in EXECUTING:
            if before.state is not State.CANCELING:  # the first cancel decides
                self.breach = breach
            self.apply(command)
            assert self.state is State.CANCELING
            assert self.interrupts[before.execution.seq] == 1
        else:
            assert (self.apply(command), self.lifecycle) == ([], before)

    @rule(force=st.booleans())
    def stop(self, force):
        was_running = not (self.state.is_terminal or self.state is State.STOPPING)
        assert self.apply(inputs.Stop(force)).count(Terminate(force)) == was_running
        assert self.state is State.STOPPING or not was_running

    @rule()
    def restart(self):
        expected = "SESSION_UNAVAILABLE" if self.state in IN_TRANSITION else None
        assert self.refusal_of(inputs.Restart()) == expected
        assert expected or self.state is State.RESTARTING

    @rule(signal=signals)
    def any_signal_at_any_time(self, signal):
        before = self.lifecycle
        effects = self.apply(signal)
        if before.state.is_terminal:
            assert (effects, self.lifecycle) == ([], before)
        if before.state in EXECUTING and self.state is State.IDLE:
            assert isinstance(signal, inputs.Quiescent)

    @rule(change=st.integers(-500, 500))
    def the_clock_moves_either_way(self, change):
        self.now_ms += change

    # These three steer the search towards the deep states, which chance alone seldom reaches.
    @precondition(lambda self: self.state not in EXECUTING)
    @rule()
    def get_to_work(self):
        if self.state is State.STOPPING:
            self.apply(inputs.Exited())
        if self.state.is_terminal:
            self.apply(inputs.Restart())
        self.apply(inputs.Ready())
        self.send("work")

    @precondition(lambda self: self.state in EXECUTING)
    @rule(signals=st.lists(progress, min_size=1, max_size=4))
    def the_provider_works(self, signals):
        for signal in signals:
            self.apply(signal)
            self.an_execution_is_active_exactly_in_the_executing_states()

    @precondition(lambda self: self.state in EXECUTING)
    @rule()
    def the_provider_comes_to_rest(self):
        self.apply(inputs.Quiescent(Usage(output_tokens=3)))
        assert self.state is State.IDLE
        assert self.results[-1].usage == Usage(output_tokens=3)

    @invariant()
    def each_execution_but_the_active_one_has_exactly_one_result(self):
        active = [self.lifecycle.execution.seq] if self.lifecycle.execution else []
        assert [result.execution_seq for result in self.results] + active == self.accepted

    @invariant()
    def executions_are_numbered_from_one_across_restarts(self):
        assert self.accepted == list(range(1, self.lifecycle.execution_seq + 1))

    @invariant()
    def an_execution_is_active_exactly_in_the_executing_states(self):
        assert (self.lifecycle.execution is not None) == (self.state in EXECUTING)

    @invariant()
    def the_events_tell_the_state(self):
        assert self.announced is self.state

    @invariant()
    def a_blocker_or_a_failure_goes_with_its_state(self):
        assert (self.lifecycle.blocker is not None) == (self.state is State.BLOCKED)
        assert (self.lifecycle.failure is not None) == (self.state is State.FAILED)


TestLifecycle = LifecycleMachine.TestCase
TestLifecycle.settings = settings(
    max_examples=120, stateful_step_count=40, derandomize=True, deadline=None, database=None
)


def test_every_state_can_be_reached_and_left():
    successors = {state: {to for to, _ in rules.values()} for state, rules in TABLE.items()}
    assert set().union(*successors.values()) == set(State) - {State.STARTING}
    assert all(successors[state] - {state} for state in State)
