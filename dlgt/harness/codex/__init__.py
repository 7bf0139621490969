"""Codex: one app-server for each Session, and its TUI on a PTY. Remarks are of version 0.177.4."""
