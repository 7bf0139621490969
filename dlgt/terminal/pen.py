"""Colours and attributes, packed into one integer that is 0 for the default pen.

Any SGR sequence then comes down to two masks, `pen & keep | add`, whatever pen it meets.
"""

from collections.abc import Iterator
from itertools import islice

# The low bits are one flag for each of these SGR codes.
_FLAGS = {
    code: 1 << bit
    for bit, code in enumerate(
        ["1", "2", "3", "5", "7", "8", "9", "53", "4", "4:2", "4:3", "4:4", "4:5"]
    )
}
_UNDERLINES = sum(flag for code, flag in _FLAGS.items() if code.partition(":")[0] == "4")
_CLEARED_BY = {
    22: _FLAGS["1"] | _FLAGS["2"],
    23: _FLAGS["3"],
    24: _UNDERLINES,
    25: _FLAGS["5"],
    27: _FLAGS["7"],
    28: _FLAGS["8"],
    29: _FLAGS["9"],
    55: _FLAGS["53"],
}
_SYNONYMS = {"6": "5", "21": "4:2", "4:0": "24", "4:1": "4"}

# Above them are three colours, each a kind and a 24-bit value, keyed by the code that sets it.
_VALUE = 0xFFFFFF
_BASIC, _INDEXED, _RGB = 1 << 24, 2 << 24, 3 << 24
_COLOUR = _RGB | _VALUE
_SHIFTS = {
    code: len(_FLAGS) + place * _COLOUR.bit_length() for place, code in enumerate([38, 48, 58])
}
_BASIC_LAYERS = {3: 38, 9: 38, 4: 48, 10: 48}

BACKGROUND = _COLOUR << _SHIFTS[48]


def sgr_masks(parameters: str) -> tuple[int, int]:
    """The bits that `CSI parameters m` keeps, and those that it adds."""
    keep, add = -1, 0
    for cleared, added in _changes(parameters):
        keep &= ~cleared
        add = add & ~cleared | added
    return keep, add


def sgr_sequence(pen: int) -> str:
    """The sequence that selects `pen`, whichever pen came before."""
    codes = ["0", *(code for code, flag in _FLAGS.items() if pen & flag)]
    for layer, shift in _SHIFTS.items():
        kind, value = pen >> shift & _RGB, pen >> shift & _VALUE
        if kind == _BASIC:
            codes.append(str(value))
        elif kind == _INDEXED:
            codes.append(f"{layer};5;{value}")
        elif kind == _RGB:
            codes.append("{};2;{};{};{}".format(layer, *value.to_bytes(3)))
    return f"\x1b[{';'.join(codes)}m"


def _changes(parameters: str) -> Iterator[tuple[int, int]]:
    """The bits that each parameter clears, and those that it then sets."""
    groups = ([int(part or 0) for part in group.split(":")] for group in parameters.split(";"))
    for group in groups:
        name = ":".join(map(str, group))
        name = _SYNONYMS.get(name, name)
        code = int(name.partition(":")[0])
        if code in _SHIFTS:
            if len(group) == 1:
                arguments = (following[0] for following in groups)
            elif group[1] == 2 and len(group) > 5:  # 38:2:space:r:g:b names a colour space.
                arguments = (number for number in [2, *group[3:]])
            else:
                arguments = (number for number in group[1:])
            if colour := _extended_colour(arguments):
                yield _recolour(code, colour)
        elif name in _FLAGS:
            yield (_UNDERLINES if code == 4 else 0), _FLAGS[name]
        elif code in _CLEARED_BY:
            yield _CLEARED_BY[code], 0
        elif code - 1 in _SHIFTS:
            yield _recolour(code - 1, 0)
        elif code // 10 in _BASIC_LAYERS and code % 10 < 8:
            yield _recolour(_BASIC_LAYERS[code // 10], _BASIC | code)
        elif code == 0:
            yield -1, 0


def _extended_colour(arguments: Iterator[int]) -> int | None:
    kind, length = {5: (_INDEXED, 1), 2: (_RGB, 3)}.get(next(arguments, 0), (0, 0))
    channels = list(islice(arguments, length))
    if not kind or len(channels) < length or max(channels) > 255:
        return None
    return kind | int.from_bytes(channels)


def _recolour(layer: int, colour: int) -> tuple[int, int]:
    return _COLOUR << _SHIFTS[layer], colour << _SHIFTS[layer]
