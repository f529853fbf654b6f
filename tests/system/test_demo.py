"""`hotshelf demo` on a server that has real work to do."""
import os

from servers import add_tenant, hotshelf

SMALL = ["--couriers", 5, "--for", "1ms"]


def test_real_stores_do_not_offer_its_coupons(server):
    assert hotshelf("demo", "--port", server.port, *SMALL).returncode == 0
    call = server.binary()
    assert call("COUPON.PAGE", "north", "ann") == [] and len(call("COUPON.PAGE", "demo-store-199", "ann")) == 4


def test_it_sends_a_consumer_no_events_unless_told_to(server):
    call = server.binary()
    call("EVENTS.ACK", "coupon", "push", 0)
    result = hotshelf("demo", "--port", server.port, *SMALL)
    assert result.returncode == 2 and "--despite-consumers" in result.stderr and call("BOARD.LIST") == []
    assert hotshelf("demo", "--port", server.port, *SMALL, "--despite-consumers").returncode == 0


def test_a_tenant_cannot_know_of_consumers_and_so_must_tell_it_too(start, directory):
    env = os.environ | {"HOTSHELF_TOKEN": add_tenant(directory / "tenants", "app", "admin")}
    words = ["demo", "--port", start("--tenants", directory / "tenants").port, "--tenant", "app", *SMALL]
    refused = hotshelf(*words, env=env)
    assert refused.returncode == 2 and "--despite-consumers" in refused.stderr
    result = hotshelf(*words, "--despite-consumers", env=env)
    assert result.returncode == 0, result.stderr
