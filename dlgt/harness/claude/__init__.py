"""Claude Code: its real TUI on a PTY. Remarks on its behaviour are of version 2.1.358."""
