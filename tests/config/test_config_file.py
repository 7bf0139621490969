"""Reading the config file."""

import pytest

from dlgt.config.profiles import find_profile, load_profiles
from dlgt.paths import config_path
from dlgt.protocol.errors import DlgtError

CLEAN = '''\
# Reviews
[profiles."café"]
harness = "claude"
harness_options = ["""append-system-prompt=one
two"""]
clean_env = true
'''


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("DLGT_CONFIG", str(tmp_path / "config.toml"))
    return tmp_path / "config.toml"


def complaint():
    with pytest.raises(DlgtError) as raised:
        load_profiles()
    assert raised.value.code == "INVALID_ARGUMENT"
    return raised.value.message


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_crlf_and_a_byte_order_mark_read_the_same(file, encoding, newline):
    file.write_text(CLEAN, encoding=encoding, newline=newline)
    options = ["append-system-prompt=one\ntwo"]
    assert load_profiles() == {
        "café": {"harness": "claude", "harness_options": options, "clean_env": True}
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[profile.a]", "unknown key profile; did you mean profiles?"),
        ('[profiles.a]\nmodle = "x"', "unknown key profiles.a.modle; did you mean model?"),
        ("[profiles.a]\nclean-env = true", "profiles.a.clean-env; did you mean clean_env?"),
        ("[profiles.a]\nzzz = 1", "unknown key profiles.a.zzz; expected one of: harness, model"),
        ('[profiles.a]\nclean_env = "true"', "profiles.a.clean_env must be true or false"),
        ('[profiles.a]\npass_env = "PATH"', "profiles.a.pass_env must be a list of strings"),
        ("[profiles.a]\nmodel = 5", "profiles.a.model must be a string"),
        ("[profiles.a]\nenv = { PORT = 80 }", "profiles.a.env must be a table of strings"),
        ('[profiles.a]\napproval = "Manual"', "cannot be 'Manual'; did you mean manual?"),
        ('[profiles.a]\napproval = "full"\nauto_approve = false', "approval contradicts"),
        ('[profiles]\nharness = "codex"', "profiles.harness must be a table"),
        ('[[profiles]]\nharness = "codex"', "profiles must be a table"),
        ("[profiles.a]\nmodel = best", "line 2"),
        pytest.param("a = " + "[" * 5000, "nest", id="deep"),
        pytest.param("#" * 2**21, "larger than 1 MiB", id="large"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_what_is_valid(file, text, expected):
    file.write_text(text)
    assert complaint().startswith(f"{file}: ")
    assert expected in complaint()


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_refused_by_name(file, encoding):
    file.write_text(CLEAN, encoding=encoding)
    assert complaint() == f"{file}: is not UTF-8; save it in that encoding"


def test_a_file_that_cannot_be_read_is_not_taken_for_an_empty_one(file):
    assert load_profiles() == {}
    file.mkdir()
    assert complaint() == f"{file}: Is a directory"


def test_an_unknown_profile_names_the_file_and_the_nearest(file):
    file.write_text("[profiles.review]")
    with pytest.raises(DlgtError) as raised:
        find_profile("reveiw")
    assert raised.value.code == "NOT_FOUND"
    assert raised.value.message == f"no Profile 'reveiw' in {file}; did you mean review?"


def test_the_path_is_dlgt_config_then_xdg_then_home(file, monkeypatch):
    monkeypatch.setenv("HOME", "/home/a")
    monkeypatch.setenv("XDG_CONFIG_HOME", "/xdg")
    assert config_path() == str(file)
    monkeypatch.delenv("DLGT_CONFIG")
    assert config_path() == "/xdg/dlgt/config.toml"
    monkeypatch.setenv("XDG_CONFIG_HOME", "")
    assert config_path() == "/home/a/.config/dlgt/config.toml"
