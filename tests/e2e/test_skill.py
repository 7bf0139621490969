"""The skill's examples, run as they are printed."""

import json
import re
import subprocess


def test_the_skills_commands_work_on_the_real_clis(real):
    blocks = re.findall(r"```sh\n(.*?)```", real.cli("skill").stdout.decode(), re.DOTALL)
    ran = subprocess.run(
        ["bash", "-ec", "".join(blocks)], cwd=real.work, env=real.environment, capture_output=True
    )
    assert ran.returncode == 0, ran.stdout
    replies = [json.loads(line) for line in ran.stdout.splitlines()]
    results = [result for reply in replies for result in reply.get("results", ())]
    results += [replies[0]["result"], replies[-1]["result"]]
    assert [(r["status"], r["final_text"]) for r in results] == [("completed", "ok")] * 4
    assert sorted(prompt.strip() for prompt in real.model.prompts()) == [
        "Document parser.py.",
        "Now cover empty input.",
        "One more thing: summarise what you changed.",
        "Review the uncommitted change. List real bugs only.",
        "Write tests for parser.py. Report which of them fail.",
    ]
    assert real.cli("list")["sessions"] == []
