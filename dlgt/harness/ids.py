"""Conversation ids, for the CLIs that use UUIDs."""

import re

from dlgt.protocol.errors import invalid


def check_uuid(provider_id: str) -> None:
    """Anything else would be read by the CLI as a name to search for, or as an option."""
    if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", provider_id):
        raise invalid(f"{provider_id[:80]!r} is not a conversation id; use the whole session.id")
