"""Cutting answers to what a client passes on to its model. It would drop the rest in silence."""

from attrs import evolve

from dlgt.protocol.replies import Result

_MAX_BYTES = 24_000


def piece_of[AnyResult: Result](result: AnyResult, offset: int = 0, *, among: int = 1) -> AnyResult:
    text, room = result.final_text, _MAX_BYTES // among
    piece = text[offset : offset + room].encode()[:room].decode(errors="ignore")
    if len(piece) == len(text):
        return result
    is_last = offset + len(piece) >= len(text)
    return evolve(result, final_text=piece, final_text_offset=offset, final_text_complete=is_last)


def how_to_go_on(session_id: str, piece: Result | None) -> list[str]:
    if piece is None or piece.final_text_complete is not False:
        return []
    offset = (piece.final_text_offset or 0) + len(piece.final_text)
    place = f"session {session_id}, execution {piece.execution_seq} and offset {offset}"
    return [f"For the rest of the answer, call read with {place}."]
