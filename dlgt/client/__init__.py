"""Talking to the daemon. An ordinary call imports only a little of the standard library."""
