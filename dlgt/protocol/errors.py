"""Error codes. The client imports this on every call, so it loads nothing else."""

lazy from difflib import get_close_matches

# Code: (exit status, meaning).
CODES = {
    "INVALID_ARGUMENT": (1, "The call is wrong, and cannot be retried unchanged"),
    "NOT_FOUND": (1, "There is no such Session, Profile or Harness"),
    "NO_RESULT": (1, "The Session has never accepted work"),
    "SESSION_NOT_RUNNING": (1, "No live Session has that id; retry with `--resume`"),
    "ALIAS_IN_USE": (1, "An active Session owns that alias"),
    "SESSION_BUSY": (5, "An execution is active; retry when it has a result"),
    "SESSION_BLOCKED": (4, "The Session waits for a person's answer"),
    "SESSION_ATTACHED": (1, "A person is attached, so `send` is refused"),
    "SESSION_UNAVAILABLE": (1, "The Session's state does not allow that"),
    "ALREADY_ATTACHED": (1, "Another terminal is attached"),
    "ATTACH_REQUIRES_TTY": (1, "`attach` needs a terminal; use `fetch`"),
    "CURSOR_EXPIRED": (1, "That position was never given out, or is no longer held"),
    "CURSOR_INVALID": (1, "The cursor is not a position number"),
    "CANCEL_TIMEOUT": (3, "The wait ran out; the cancellation goes on"),
    "WAIT_TIMEOUT": (3, "The wait ran out; the work goes on"),
    "EXECUTION_FAILED": (1, "The execution ended as `failed`, `canceled` or `interrupted`"),
    "LAUNCH_FAILED": (1, "The Harness did not start, or did not take its first prompt"),
    "UNSUPPORTED": (1, "This Harness or installation cannot do that"),
    "FORBIDDEN": (1, "A worker may not do that"),
    "DEPTH_EXCEEDED": (1, "A worker at `max_depth` may not start another"),
    "QUEUE_FULL": (1, "Too many prompts or notes wait in that Session; retry when some have run"),
    "BUDGET_EXCEEDED": (1, "The Session has used up its token budget"),
    "STORE_UNAVAILABLE": (1, "The store cannot be used, so nothing new is accepted"),
    "UPDATE_FAILED": (1, "The origin could not be read, or the installer failed"),
    "RPC_UNAVAILABLE": (1, "The daemon cannot be reached; a retry may work"),
    "INTERNAL": (1, "A fault in dlgt"),
}


class DlgtError(Exception):
    """A refusal or failure as the caller sees it. `context` becomes further fields of the error."""

    def __init__(self, code: str, message: str, **context: object) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.context = context

    @property
    def exit_status(self) -> int:
        return CODES[self.code][0] if self.code in CODES else 1

    def fields(self) -> dict[str, object]:
        return {"code": self.code, "message": self.message, **self.context}


def invalid(message: str, **context: object) -> DlgtError:
    return DlgtError("INVALID_ARGUMENT", message, **context)


def nearest(word: str, known: list[str]) -> str:
    """The end of a message about an unknown word."""
    if close := get_close_matches(word, known, n=1):
        return f"; did you mean {close[0]}?"
    return f"; expected one of: {', '.join(known)}" if known else ""
