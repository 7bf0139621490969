"""A local runtime that turns coding agents into live subagents."""

__version__ = "0.1.0"
