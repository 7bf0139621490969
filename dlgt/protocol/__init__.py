"""What crosses the socket: requests, replies, error codes and their wire form."""
