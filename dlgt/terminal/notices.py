"""What a program's output asks of, or tells, whoever runs it."""

from collections.abc import Mapping

import attrs


@attrs.frozen
class Reply:
    """The answer to a query, to be written to the PTY."""

    data: bytes


@attrs.frozen
class StatusReport:
    """The key=value pairs of an OSC 7501 report, undecoded."""

    fields: Mapping[str, str]


@attrs.frozen
class PasteEnabled:
    """The program switched bracketed paste on."""


Notice = Reply | StatusReport | PasteEnabled
