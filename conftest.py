"""The whole run, with its workers, has only loopback, and its seeds fix its examples."""

import signal

from hypothesis.internal.conjecture import providers

from dlgt.testing.isolation import isolate

isolate()

# A run in a shell's background ignores SIGINT, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Hypothesis mixes in the constants of whichever modules are loaded, so a seeded test would try
# other examples after any edit, or on another worker. It has no setting for that.
providers._get_local_constants = lambda: providers._local_constants
