"""A child that is forked while another thread writes can use the store at once."""

import os
import threading
import time

import pytest

import memcli
from memcli.memory import forks
from memcli.memory.database import transaction
from memcli.memory.facts.stored import StoredFacts
from memcli.memory.store import Store

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning"),
]


def in_child_of_a_writer(work, writer_waits):
    """What `work` raises or returns, as text."""
    is_writing = threading.Event()

    def write():
        with Store.default("ada").open(write=True) as db, transaction(db):
            is_writing.set()
            writer_waits()

    (thread := threading.Thread(target=write)).start()
    is_writing.wait()
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(writing, str(work()).encode())
        except Exception as error:
            os.write(writing, str(error).encode())
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return answer, thread


def remember():
    return StoredFacts(Store.default("ada")._replace(busy_seconds=3)).remember("From the child.").text


def test_the_child_and_the_parent_both_go_on(any_store):
    facts = memcli.Facts("ada")
    facts.remember("Before.")
    answer, thread = in_child_of_a_writer(remember, lambda: time.sleep(0.2))
    thread.join()
    facts.remember("After.")
    assert answer == "From the child."
    assert [fact.text for fact in facts.current()] == ["Before.", "From the child.", "After."]


def test_a_thread_that_never_lets_go_stops_no_fork_and_the_child_says_why(monkeypatch):
    monkeypatch.setattr(forks, "WAIT_SECONDS", 0.05)
    may_end = threading.Event()
    answer, thread = in_child_of_a_writer(remember, may_end.wait)
    may_end.set()
    thread.join()
    assert "was forked while another thread was using it" in answer
