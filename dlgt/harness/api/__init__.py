"""The `api` Harness: the daemon's side of the built-in agent."""
