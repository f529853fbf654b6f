"""Puts requests of different connections in order.

A reply on one connection says nothing about what was sent on another, whose front thread may not have run since. So
these ask the writer, by CLIENT LIST, which takes one of its turns. The observer must be allowed to see the client.
"""
from servers import eventually


def session_of(observer, client):
    """The fields that the writer has for that client's connection."""
    address = "{}:{}".format(*client.socket.getsockname())
    sessions = (dict(field.split("=", 1) for field in line.split()) for line in observer("CLIENT", "LIST").splitlines())
    return next(session for session in sessions if session["addr"] == address)


def take_turns(observer):
    """Lets the writer go on with the requests and the background work that it already has."""
    for _ in range(20):
        assert observer("CLIENT", "ID") > 0


def send_and_await_start(observer, client, *commands):
    """Returns once the writer has begun on them. The first must be no read, and none like the client's last."""
    names = {command[0].lower() for command in commands}
    assert session_of(observer, client)["cmd"] not in names
    client.send(*commands)
    eventually(lambda: session_of(observer, client)["cmd"] in names)
    take_turns(observer)
