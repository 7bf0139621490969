"""The operational log: JSON lines that say what happened, and never what was said."""

import json
import logging
import traceback
from logging.handlers import RotatingFileHandler

MAX_BYTES, OLD_FILES = 4 * 1024 * 1024, 3
_NOT_FACTS = frozenset([*vars(logging.makeLogRecord({})), "message"])


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time_ms": int(record.created * 1000), "level": record.levelname.lower()}
        line |= {"event": record.msg, "pid": record.process}
        line |= {k: v for k, v in vars(record).items() if k not in _NOT_FACTS and v is not None}
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message may quote a prompt or a variable.
            frames = traceback.extract_tb(error.__traceback__)
            line |= {"exception": type(error).__name__}
            line |= {"at": [f"{frame.filename}:{frame.lineno}" for frame in frames]}
        return json.dumps(line, separators=(",", ":"), default=str)


class _Rotating(RotatingFileHandler):
    def shouldRollover(self, record: logging.LogRecord) -> bool:
        """The stock one formats each record a second time, and makes three system calls."""
        return self.stream is not None and self.stream.tell() > 0.9 * self.maxBytes


def start_log(path: str) -> None:
    handler = _Rotating(path, maxBytes=MAX_BYTES, backupCount=OLD_FILES, delay=True)
    handler.setFormatter(_JsonLines())
    logging.raiseExceptions = False  # a full disk is reported by the store
    logger = logging.getLogger("dlgt")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
