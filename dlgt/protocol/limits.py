"""Limits on what callers send. The client imports this, so it imports nothing."""

MAX_PROMPT_CHARACTERS = 1_000_000
# Room for the longest prompt with every character escaped as a surrogate pair.
MAX_LINE_BYTES = 16 * 1024 * 1024
MAX_RPC_ID_BYTES = 200
MAX_PARAMS_DEPTH = 32
MAX_REQUEST_ID_BYTES = 128
MAX_WAIT_MS = 24 * 60 * 60 * 1000
MAX_QUEUED = 256
MAX_ROWS, MAX_COLS = 500, 1000
