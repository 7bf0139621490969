"""Directives: the words in a prompt that tell the scripted model, or a stand-in, what to do.

An argument runs to the end of its line or to the next directive. With none, the answer is "ok".
"""

import re

FOR_THE_MODEL = {
    "SAY:text": "Answer with the text",
    "LINES:count": "Answer with that many numbered lines",
    "BIG:count": "Answer with that many characters",
    "HISTORY": "Answer with the number of prompts in the conversation",
    "SLOW:seconds": "Spread the answer over that time",
    "GATE:name": "Send nothing until `model.open_gate(name)`",
    "HANG": "Send nothing, ever",
    "FAIL:status": "Reply with that HTTP status; `FAIL:500x2` does so only twice",
    "FAIL:drop|length": "End the stream with no stop reason, or at the output limit",
    "CALL:tool json": "Call the tool of that name with those arguments, then quote its result",
    "BASH:command": "Run the command, then quote its output",
    "ESCALATE:command": "The same, asking Codex for leave to run outside its sandbox",
    "BACKGROUND:command": "Start the command, and answer while it runs",
    "ASK": "Ask the person a question",
    "AGENT:prompt": "Start a subagent on the rest of the prompt, directives and all (real CLIs)",
}
FOR_A_STAND_IN = {
    "CRASH": "Exit with status 3 in mid-turn",
    "LATE:name": "Do not confirm the prompt until that gate is open",
    "DEAF": "Take no notice of a cancel",
    "TWICE": "Send each signal twice",
    "FLOOD:count": "Write that many rows to the terminal; with 0, go on until canceled",
    "NOTEXT": "Claude: end the turn with no text, and write the transcript afterwards",
    "UNHEARD": "Claude: run the turn without calling any hook",
    "RETRY:count": "Codex: report that many retries first",
    "FATAL": "Codex: report a fatal error, and never end the turn",
    "REQUEST:method": "Codex: send that request, and wait for a person",
}

_NAMES = "|".join(
    f"{usage.partition(':')[0]}:" if ":" in usage else rf"{usage}\b"
    for usage in FOR_THE_MODEL | FOR_A_STAND_IN
)
_DIRECTIVE = re.compile(rf"(?<!\S)({_NAMES})(.*?)(?=\s(?:{_NAMES})|$)", re.MULTILINE)


def parse_directives(prompt: str) -> dict[str, str]:
    own, agent, delegated = prompt.partition("AGENT:")
    found = {name.rstrip(":"): argument.strip() for name, argument in _DIRECTIVE.findall(own)}
    return found | ({"AGENT": delegated.strip()} if agent else {})
