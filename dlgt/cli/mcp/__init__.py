"""`mcp`. Only that command imports this package, and with it the SDK."""
