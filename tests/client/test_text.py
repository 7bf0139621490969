"""The quick checks of a prompt agree with the plain ones."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dlgt.protocol.text import INVISIBLE, check_prompt

CHARACTERS = "a \t\n\r\0\x1b\x1f\x7f\x85\x9f\xa0é\u200b\u3000퀀\udc80😀"


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(CHARACTERS), max_size=4).map("".join))
def test_a_prompt_is_refused_only_for_a_control_or_for_being_blank(prompt):
    rest = prompt.replace("\r\n", "\n").removesuffix("\r")
    if re.search("[\r\0\x1b\x1f\x7f\x85\x9f\udc80]", rest):
        with pytest.raises(ValueError, match="holds"):
            check_prompt(prompt)
    elif not INVISIBLE.sub("", prompt).strip():
        with pytest.raises(ValueError, match="blank"):
            check_prompt(prompt)
    else:
        check_prompt(prompt)
