"""PTY processes, and the emulator that turns their output into rows."""
