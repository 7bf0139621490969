"""The whole run, with its workers, has only loopback."""

from dlgt.testing.isolation import isolate

isolate()
