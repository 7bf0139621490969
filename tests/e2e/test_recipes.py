"""The recipes, run as they are printed."""

import json
import re
import subprocess
from pathlib import Path

from dlgt.testing.model.plan import Answer, plan

PAGE = Path(__file__).parents[2] / "docs" / "recipes.md"
FAN_OUT, RACE, REVIEW_LOOP = re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.DOTALL)


def replies_of(rig, script):
    ran = subprocess.run(
        ["bash", "-ec", script], cwd=rig.work, env=rig.environment, capture_output=True
    )
    assert ran.returncode == 0, ran
    return [json.loads(line) for line in ran.stdout.splitlines()]


def test_fan_out_collects_each_answer_and_repeats_nothing(real):
    for _ in range(2):
        results = replies_of(real, FAN_OUT)[-1]["results"]
        assert [result["request_id"] for result in results] == ["audit-parser", "audit-lexer"]
    assert sorted(real.model.prompts()) == ["Audit lexer.py.", "Audit parser.py."]


def test_a_race_ends_with_the_first_and_leaves_both_branches(real):
    first = "git init -q; git commit -q --allow-empty -m base\n"
    last = "git branch --format='\"%(refname:short)\"'"
    _, _, waited, _, _, *branches = replies_of(real, first + RACE + last)
    assert waited["results"][0]["status"] == "completed"
    assert branches == ["fix-claude", "fix-codex", "main"]
    assert real.cli("list")["sessions"] == []


def test_a_review_loop_runs_until_the_reviewer_approves(real, monkeypatch):
    reviews = ["APPROVED", "Off by one."]

    def reviewing(request):
        return Answer(reviews.pop()) if request.prompt.startswith("Review") else plan(request)

    monkeypatch.setattr("dlgt.testing.model.server.plan", reviewing)
    replies_of(real, REVIEW_LOOP)
    prompts = [turn["prompt"] for turn in real.cli("turns", "@author")["turns"]]
    assert (prompts, reviews) == (["Implement TODO.md.", "Address this review: Off by one."], [])
