"""The SQLite store: what outlives a daemon. Daemons of several versions share it."""
