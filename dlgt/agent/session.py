"""What the worker holds for a Session between turns. The conversation itself is in the history."""

from attrs import define

from dlgt.agent.clients import Clients
from dlgt.agent.commands import Commands
from dlgt.agent.history import History
from dlgt.agent.link import Link
from dlgt.agent.settings import Settings
from dlgt.changes import Changes
lazy from dlgt.agent.turn import Turn


@define(eq=False)
class Session:
    id: str
    settings: Settings
    link: Link
    history: History
    clients: Clients
    commands: Commands
    changes: Changes
    turn: Turn | None = None
    # Instructions are read once for a launch, since each change costs the provider's cache.
    has_read_instructions: bool = False
