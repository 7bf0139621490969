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
    results = [reply["sessions"][0]["results"][-1] for reply in replies if "sessions" in reply]
    results += [replies[0]["result"], replies[-1]["result"]]
    assert [(r["status"], r["final_text"]) for r in results] == [("completed", "ok")] * 4
    assert [prompt.strip() for prompt in real.model.prompts()] == [
        "Review the uncommitted change. List real bugs only.",
        "Write tests for parser.py. Report which of them fail.",
        "Now cover empty input.",
        "One more thing: summarise what you changed.",
    ]
    assert real.cli("list")["sessions"] == []
