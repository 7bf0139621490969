"""`models` and `doctor` on the real CLIs."""

import re


def files_under(directory):
    return {path: path.lstat().st_mtime_ns for path in directory.rglob("*")}


def test_codex_models_come_from_its_app_server(real):
    listed = real.cli("models", "--harness", "codex")
    assert (listed["source"], listed["discovery"]) == ("app-server", "complete")
    (default,) = (model for model in listed["models"] if model["default"])
    assert default["id"] and default["display_name"] and default["description"]
    assert default["default_effort"] in default["efforts"]
    assert "text" in default["input_modalities"]
    assert all(tier["id"] for model in listed["models"] for tier in model["service_tiers"])
    daemon = real.daemon()
    assert [p for p in real.processes() if p != daemon and p.ppid() != daemon.pid] == []


def test_hidden_codex_models_are_listed_only_on_request(real):
    usual = real.cli("models", "--harness", "codex")["models"]
    every = real.cli("models", "--harness", "codex", "--include-hidden")["models"]
    assert [model for model in every if not model["hidden"]] == usual != every


def test_doctor_reports_both_versions_and_writes_nothing(real):
    before = files_under(real.home)
    report = real.cli("doctor", "--json")
    checks = {check["id"]: check for check in report["checks"]}
    assert report["status"] == "ok"
    assert re.match(r"codex-cli \d+\.\d+\.\d+ at /", checks["codex"]["evidence"])
    assert re.match(r"\d+\.\d+\.\d+ \(Claude Code\) at /", checks["claude"]["evidence"])
    assert files_under(real.home) == before


def test_probe_lists_codex_models_and_starts_no_turn(real):
    report = real.cli("doctor", "--json", "--probe")
    (probed,) = (check for check in report["checks"] if check["id"] == "codex app-server")
    count = len(real.cli("models", "--harness", "codex")["models"])
    assert (probed["status"], probed["evidence"]) == ("ok", f"it lists {count} models")
    assert real.model.requests == []
