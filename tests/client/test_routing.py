"""A daemon that goes away under a call."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from dlgt.testing.rig import Rig


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig


def call_a_daemon_that_exits(rig, *command, having_read):
    rig.paths.create()
    with ThreadPoolExecutor() as pool:
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(rig.paths.socket)
            listener.listen()
            open(rig.paths.daemon_lock, "w").close()
            call = pool.submit(rig.cli, *command)
            connection = listener.accept()[0]
            os.unlink(rig.paths.socket)
        with connection:
            connection.recv(65536, 0 if having_read else socket.MSG_PEEK)
    return call.result()


def test_a_call_that_an_exiting_daemon_never_read_goes_to_the_next(rig):
    assert call_a_daemon_that_exits(rig, "list", having_read=False)["sessions"] == []


def test_a_call_that_it_may_have_acted_on_is_not_sent_again(rig):
    outcome = call_a_daemon_that_exits(rig, "list", having_read=True)
    assert (outcome.status, outcome["error"]["code"]) == (1, "RPC_UNAVAILABLE")
    assert not os.path.exists(rig.paths.socket)


def test_stopping_a_daemon_that_is_exiting_anyway_succeeds(rig):
    assert call_a_daemon_that_exits(rig, "server", "stop", having_read=False).status == 0
