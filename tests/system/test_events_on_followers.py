"""A consumer that has read from the leader may be ahead of a follower."""
import pytest
from clients import is_silent
from nodes import Node


@pytest.mark.parametrize("way", ["resp", "attached"])
def test_a_follower_waits_to_catch_up_with_a_reader_and_never_calls_its_id_invalid(start, way):
    leader = start("--ack", "disk", kind=Node, name="a")
    follower = start("--ack", "disk", "--follow", leader.address, kind=Node, name="b").await_following(leader)
    assert leader("TODO.DEFINE", "k") == "OK"
    reader = getattr(follower, way)()
    refusal = reader("EVENTS.READ", "todo", "AFTER", 1, "BLOCK", "10s")
    assert refusal.word == "TRYAGAIN" and refusal.message.endswith("this follower has, 0")
    assert leader("EVENTS.READ", "todo", "AFTER", 1, "BLOCK", "10s").word == "INVALID"

    for id in range(1, 10):  # on a busy machine, a follower may take too long
        reader.send(("EVENTS.READ", "todo", "AFTER", id, "BLOCK", "1h"))
        leader("TODO.ADD", "u", "k", id)
        if is_silent(reader, 1.2):  # so BLOCK outlasts the time for catching up
            break
        assert reader.receive().word == "TRYAGAIN"
    else:
        pytest.fail("the follower never caught up in time")
    leader("TODO.ADD", "u", "k", "next")
    assert [event["id"] for event in reader.receive()] == [id + 1]
