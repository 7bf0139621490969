"""The docs agree with the code."""

import re
import shlex
from pathlib import Path

import pytest

from dlgt.cli.parser import parse
from dlgt.config.file import SECTIONS, SETTINGS, parse_config
from dlgt.protocol.replies import Cause
from docs.chart import chart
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
    assert (ROOT / "docs" / "latency.svg").read_text() == chart(), "run `./dev docs`"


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


@pytest.mark.parametrize("text", examples("toml"), ids=lambda text: text.split()[0])
def test_each_example_config_loads(text):
    assert parse_config(text, "the example")


@pytest.mark.parametrize("name", re.findall(r"def (test_\w+)", text_of("testing")))
def test_each_example_test_passes(dlgt, name):
    defined = {}
    exec("".join(examples("python")), defined)
    defined[name](dlgt)


def test_every_config_key_and_cause_of_failure_is_documented():
    keys = [*SETTINGS, *(key for section in SECTIONS.values() for key in section)]
    assert [key for key in keys if f"`{key}`" not in text_of("configuration")] == []
    assert [cause for cause in Cause if f"`{cause}`" not in text_of("delegating")] == []
