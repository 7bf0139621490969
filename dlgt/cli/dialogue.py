"""Asking the person at the terminal."""

import sys


def is_a_person() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def ask(question: str) -> str:
    """Ctrl-D gives up, as Ctrl-C does."""
    try:
        return input(question).strip()
    except EOFError:
        raise KeyboardInterrupt from None
