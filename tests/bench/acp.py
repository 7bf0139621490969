"""A Grok follow-up through dlgt, beside the same prompt on a connection of our own."""

import itertools
import json
import subprocess
from statistics import median

from measure import execute, print_heading, print_ratio, seconds, wait_for_quiet

from dlgt.harness.registry import ACP_COMMANDS
from dlgt.testing.rig import Rig

ROUNDS = 30
PROMPT, ANSWER = "SAY:pong", "pong"
# The side calls that dlgt switches off are off here too.
VARIABLES = {"GROK_DISABLE_AUTOUPDATER": "1", "GROK_TURN_SUMMARY": "0", "GROK_TITLE_REFRESH": "0"}


class Direct:
    def __init__(self, process, cwd):
        self._process = process
        self._ids = itertools.count()
        self._call("initialize", protocolVersion=1, clientCapabilities={})
        self._session = self._call("session/new", cwd=str(cwd), mcpServers=[])[0]["sessionId"]

    def _call(self, method, **params):
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        print(json.dumps(request), file=self._process.stdin, flush=True)
        said = ""
        for message in map(json.loads, self._process.stdout):
            match message:
                case {"result": result} if message["id"] == request["id"]:
                    return result, said
                case {"params": {"update": {"sessionUpdate": "agent_message_chunk"} as update}}:
                    said += update["content"]["text"]
                case {"error": error}:
                    raise RuntimeError(error)
        raise EOFError("Grok has exited")

    def follow_up(self):
        prompt = [{"type": "text", "text": PROMPT}]
        assert self._call("session/prompt", sessionId=self._session, prompt=prompt)[1] == ANSWER


def follow_up(rig, session):
    ran = json.loads(execute(rig, "dlgt", "run", "--session", session, "--", PROMPT))
    assert ran["result"]["final_text"] == ANSWER, ran


def main():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with Rig(real=True) as rig:
        options = {"env": rig.environment | VARIABLES, "cwd": rig.work, "text": True, **pipes}
        with subprocess.Popen(ACP_COMMANDS["grok"], **options) as process:
            direct = Direct(process, rig.work)
            direct.follow_up()
            rig.result(session := rig.new(PROMPT, "grok"))

            def when_quiet(work, *arguments):
                wait_for_quiet(rig)
                return seconds(work, *arguments)

            rounds = [
                (
                    when_quiet(follow_up, rig, session),
                    when_quiet(direct.follow_up),
                    when_quiet(execute, rig, "dlgt", "show", session),
                )
                for _ in range(ROUNDS)
            ]
    ours, theirs, starts = zip(*rounds, strict=True)
    print_heading("direct + show")
    print_ratio("grok, follow-up", ours, list(map(sum, zip(theirs, starts, strict=True))), 1.0)
    print(f"{'of which direct':44}{median(theirs) * 1000:13.1f} ms")
