"""Changing a config file's values, and keeping its comments, layout and line ends."""

from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from dlgt.config.file import Table


def edited(text: str, before: Table, after: Table) -> str:
    """`before` is what the text says now. Profiles and callers are changed or added."""
    body = text.removeprefix("\ufeff")
    document: Any = tomlkit.parse(body.replace("\r\n", "\n"))
    appended = []
    for section in ("profiles", "callers"):
        for name, entry in after.get(section, {}).items():
            if name in before.get(section, {}):
                _apply(document[section][name], before[section][name], entry)
            elif isinstance(document.get(section), InlineTable):
                document[section][name] = _inline(entry)
            else:  # tomlkit would put it between the next table and that one's comment
                table = tomlkit.table(is_super_table=False)
                _apply(table, {}, entry)
                appended.append(f"[{section}.{name}]\n{table.as_string()}")
    changed = document.as_string()
    # tomlkit drops the comments of what it deletes.
    present = set(_comments(changed))
    lost = "\n".join(comment for comment in _comments(body) if comment not in present)
    parts = (part.rstrip("\n") + "\n" for part in (changed, lost, *appended) if part)
    newline = "\r\n" if "\r\n" in body else "\n"
    return text[: len(text) - len(body)] + "\n".join(parts).replace("\n", newline)


def _comments(text: str) -> list[str]:
    """The defaults that are changed have no # in a string, so those never differ."""
    return [line[line.index("#") :].rstrip() for line in text.split("\n") if "#" in line]


def _apply(table: Any, before: Table, after: Table) -> None:
    for key, value in after.items():
        if value == before.get(key):
            continue
        if not isinstance(value, dict):
            table[key] = value
        elif key in before:
            _apply(table[key], before[key], value)
        elif key == "profiles" and not isinstance(table, InlineTable):
            for name, binding in value.items():  # a line each, as in the starting file
                table.append(tomlkit.key([key, name]), _inline(binding))
        else:
            table[key] = _inline(value)
    for key in before.keys() - after.keys():
        del table[key]


def _inline(values: Table) -> InlineTable:
    table = tomlkit.inline_table()
    for key, value in values.items():
        table[key] = _inline(value) if isinstance(value, dict) else value
    return table
