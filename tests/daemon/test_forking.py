import os
import pty
import signal

import pytest

from dlgt.process.reaper_link import ReaperLink
from dlgt.process.tree import Command, open_process_tree


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
async def test_a_signal_straight_after_the_fork_does_not_reach_the_keeper(tmp_path, monkeypatch):
    def fork_and_hang_up(fork=pty.fork):
        if (forked := fork())[0] == 0:
            os.kill(os.getpid(), signal.SIGHUP)
        return forked

    monkeypatch.setattr(pty, "fork", fork_and_hang_up)
    async with open_process_tree(ReaperLink(tmp_path, "daemon")) as tree:
        program = await tree.start_on_pty(
            Command(["/bin/sh", "-c", "exit 7"], tmp_path, {}), 24, 80
        )
        assert await program.wait() == "exited with status 7"
