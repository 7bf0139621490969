"""Programs that speak to dlgt as `claude` and `codex` do, start fast, and fail on request."""
