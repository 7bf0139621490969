"""The `dlgt` command."""
