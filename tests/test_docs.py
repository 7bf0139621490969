"""The docs agree with the code."""

import re
import shlex
from pathlib import Path

import pytest

from dlgt.cli.parser import parse
from dlgt.config.file import KEYS
from dlgt.config.profiles import load_profiles
from dlgt.protocol.replies import Cause
from docs.generate import PAGES, regenerated

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
TEXTS = {page: page.read_text("utf-8") for page in (README, ROOT / "CHANGELOG.md", *PAGES)}


def text_of(name):
    return TEXTS[ROOT / "docs" / f"{name}.md"]


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", "".join(TEXTS.values()), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", TEXTS[page], re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_generated_parts_are_current():
    stale = [page.name for page in PAGES if regenerated(TEXTS[page]) != TEXTS[page]]
    assert stale == [], "run `./dev docs`"


def test_links_lead_to_a_file_and_a_heading():
    for page, text in TEXTS.items():
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to #{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in TEXTS[README]] == []


def example_commands():
    script = re.sub(r" +# .*|\\\n", "", "".join(examples("sh")))
    return re.findall(r"\bdlgt (\w[^|>)\n]*)", script)


@pytest.mark.parametrize("line", example_commands())
def test_each_example_command_parses(line):
    argv = shlex.split(line)
    assert parse(argv).command.name == argv[0]


def test_each_example_config_loads(tmp_path, monkeypatch):
    (tmp_path / "config.toml").write_text("".join(examples("toml")))
    monkeypatch.setenv("DLGT_CONFIG", str(tmp_path / "config.toml"))
    assert load_profiles()["review"]["approval"] == "manual"


@pytest.mark.parametrize("name", re.findall(r"def (test_\w+)", text_of("testing")))
def test_each_example_test_passes(dlgt, name):
    defined = {}
    exec("".join(examples("python")), defined)
    defined[name](dlgt)


def test_every_profile_key_and_cause_of_failure_is_documented():
    assert [key for key in KEYS if f"`{key}`" not in text_of("configuration")] == []
    assert [cause for cause in Cause if f"`{cause}`" not in text_of("delegating")] == []
