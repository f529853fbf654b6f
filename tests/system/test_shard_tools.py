"""The subcommands on a sharded cluster: cluster, call, events, import, export and backup."""
import contextlib
import itertools
import json
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from clients import RespClient, accepted
from servers import PROGRAM, add_tenant, die_with_parent, eventually, hotshelf
from shards import SLOTS, Shard, Shards, slot_of

USERS = [f"u{number}" for number in range(60)]
FILES = {
    "coupons": "coupon,stock,amount,paused\nmilk,500,5,no\ntea,100,7,no\nold,1,1,yes\n",
    "scopes": "coupon,store,product,exclude\nmilk,north,,\nmilk,north,cheese,yes\ntea,*,,\n",
    "grants": "user,coupon,id,claimed\n" + "".join(f"{user},milk,7,2020-01-01T00:00:00Z\n" for user in USERS),
    "todos": "user,kind,ref,created\n" + "".join(f"{user},k,{ref},2020-01-01T00:00:00Z\n"
                                                 for user in USERS for ref in "xy"),
    "board riders": "member,score\n" + "".join(f"{user},{number}\n" for number, user in enumerate(USERS)),
}


def succeed(*words, **options):
    result = hotshelf(*words, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refused(*words, **options):
    result = hotshelf(*words, **options)
    assert result.returncode != 0 and not result.stdout
    return result.stderr


def at(shard):
    return "--port", shard.leader().port


def dirs(*shards):
    return [word for shard in shards for word in ("--dir", shard.leader().dir)]


def counts(shards):
    return {shard.name: len(shard.slots()) for shard in shards.await_maps()}


def import_all(*target):
    succeed("call", *target, input="TODO.DEFINE k\nBOARD.DEFINE riders\n")
    return [succeed("import", *what.split(), "-", *target, input=text) for what, text in FILES.items()]


def export_all(*sources):
    return [succeed("export", *what.split(), *sources) for what in FILES]


@pytest.mark.heavy
def test_files_go_in_and_come_out_of_a_cluster_as_of_one_node(directory, server):
    with Shards(directory) as shards:
        a, b = shards.start("ab")
        assert import_all(*at(b)) == import_all("--port", server.port)
        expected = export_all("--dir", server.dir)
        eventually(lambda: a("COUPON.INFO", "milk")["issued"] == len(USERS))
        assert export_all(*dirs(b, a)) == expected

        output = directory / "out.csv"
        assert "only 8192 of the 16384 slots" in refused("export", "todos", *dirs(a), "--output", output)
        assert "same shard" in refused("export", "todos", *dirs(a, a))
        assert "catalog" in refused("export", "coupons", *dirs(b))
        assert "another shard" in refused("export", "board", "riders", *dirs(a if slot_of("riders") >= 8192 else b))
        assert "not shards of one cluster" in refused("backup", *dirs(a), "--dir", server.dir, "--to", output)
        assert not list(directory.glob("out*"))
        parts = [json.loads(succeed("export", "grants", *dirs(shard), "--partial", "--output", output))
                 for shard in shards]
        assert sum(part["rows"] for part in parts) == len(USERS) and parts[0]["partial"]

        after = json.loads(succeed("export", "todos", *dirs(a, b), "--output", output))["resume_after"]["todo"]
        succeed("call", *at(a), input="".join(f"TODO.DONE {user} k x\n" for user in USERS))
        events = list(map(json.loads, succeed("events", "todo", *at(a), "--after", after).splitlines()))
        assert sorted((event["type"], event["record"]["user"]) for event in events) == [
            ("todo.done", user) for user in sorted(USERS)]
        assert {event["shard"] for event in events} == {"a", "b"}

        assert json.loads(succeed("call", *at(b), "SHARD.INFO"))["number"] == 1
        assert json.loads(succeed("call", *at(b), "--shard", "a", "SHARD.INFO"))["number"] == 0
        assert "one shard" in refused("import", "todos", output, "--attach", b.leader().dir)
        assert "one shard" in refused("sql", "sync", "--db", f"sqlite:{directory}/mirror", "--attach", a.leader().dir)

        shards.move(0, 9, "a", "b")
        assert "slots moved: 10\n" in succeed("cluster", "rebalance", *at(a))
        assert counts(shards) == {"a": SLOTS // 2, "b": SLOTS // 2}


@pytest.mark.thorough
def test_rebalance_and_drain_move_the_fewest_slots_and_go_on_after_an_interruption(directory):
    with Shards(directory) as shards:
        a, b, c = shards.add("a", "b", "c").await_maps()
        accepted(shards.client().pipeline([("ZADD", user, 1, "m") for user in USERS]))
        assert "would move 10922 slots" in succeed("cluster", "status", *at(b))
        with subprocess.Popen([PROGRAM, "cluster", "rebalance", *map(str, at(c))], stdout=subprocess.PIPE, text=True,
                              preexec_fn=die_with_parent) as first:
            said = first.stdout.readline()
            first.send_signal(signal.SIGINT)
            assert re.match(r" +9%  slots \d+-\d+ moved from a to b: \d+ records", said)
        assert first.returncode == 1
        assert "balanced" in succeed("cluster", "rebalance", *at(a))
        assert counts(shards) == {"a": 5462, "b": 5461, "c": 5461}

        kept = a.slots(), c.slots()
        assert "slots moved: 5461\nno consumer needs" in succeed("cluster", "drain", "b", *at(b))
        assert counts(shards) == {"a": 8192, "b": 0, "c": 8192} and kept[0] < a.slots() and kept[1] < c.slots()
        assert "slots moved: 0" in succeed("cluster", "rebalance", *at(a))
        assert re.search(r"^b +0 +1 +127.0.0.1:\d+ +drained$", succeed("cluster", "status", *at(a)), re.M)
        assert succeed("call", *at(b), "DBSIZE") == f"{len(USERS)}\n"
        assert "no shard 'd'" in refused("cluster", "drain", "d", *at(a))


def test_cluster_refuses_a_lone_node_and_a_wrong_action(server):
    assert "no node of a sharded cluster" in refused("cluster", "status", "--port", server.port)
    assert "say what to do" in refused("cluster", "drain", "--port", server.port)
    assert "no sharded cluster" in refused("call", "--port", server.port, "--shard", "a", "PING")


@pytest.mark.thorough
def test_a_backup_of_all_shards_starts_a_new_cluster_and_one_across_a_move_is_refused(directory):
    with Shards(directory) as shards:
        a, b = shards.start("ab")
        import_all(*at(a))
        eventually(lambda: a("COUPON.INFO", "milk")["issued"] == len(USERS))
        expected = export_all(*dirs(a, b))
        assert "with 8192 slots" in succeed("backup", *dirs(b, a), "--to", directory / "copy")
        assert "one shard of a cluster" in hotshelf("backup", *dirs(a), "--to", directory / "early").stderr
        shards.move(0, 99, "a", "b")
        for words in ("backup", "--to", directory / "mixed"), ("export", "todos"):
            assert "slots in common" in refused(*words, "--dir", directory / "early", *dirs(b))
        assert not list(directory.glob("mixed*"))
    with Shards(directory / "copy") as shards:
        for number, name in enumerate("ab"):
            shards.each[name] = Shard(name, [shards.node(name, f"shard-{number}").start()])
        a, b = shards.await_maps()
        assert export_all(*dirs(a, b)) == expected
        assert json.loads(succeed("call", *at(b), "TODO.KINDS"))[0]["open"] == 2 * len(USERS)


@pytest.mark.thorough
def test_events_acknowledges_on_every_shard_and_drain_says_what_is_unread(directory):
    with Shards(directory, "--events", 10) as shards:
        a = shards.add("a").await_maps()["a"]
        accepted(a("TODO.DEFINE", "k"))

        def add(*refs):
            succeed("call", *at(a), input="".join(f"TODO.ADD ann k {ref}\n" for ref in refs))

        def consume():
            lines = succeed("events", "todo", *at(a), "--as", "push", "--exec", "cat", "--batch", 7).splitlines()
            return [int(json.loads(line)["record"]["ref"]) for line in lines]

        add(*range(30))
        assert consume()[-10:] == list(range(20, 30)) and consume() == []
        shards.add("b").await_maps()
        assert consume() == []
        shards.move(0, SLOTS - 1, "a", "b")
        add(*range(30, 60))
        assert "read its last 30 events" in succeed("cluster", "drain", "b", *at(a))
        assert "no other shard" in refused("cluster", "drain", "a", *at(a))
        add(60)
        assert consume() == list(range(30, 61))
        assert "may be switched off" in succeed("cluster", "drain", "b", *at(a))

        shards.add("c").await_maps()
        shards.move(0, SLOTS - 1, "a", "c")
        add(*range(61, 100))
        assert consume() == list(range(61, 100))
        assert shards["c"]("EVENTS.FORGET", "todo", "push") == 1
        add(*range(100, 140))
        gap = refused("events", "todo", *at(a), "--as", "push", "--exec", "cat")
        assert "GAP" in gap and "on shard c" in gap
        resumed = subprocess.check_output(gap.splitlines()[-1], shell=True, text=True, timeout=60)
        assert json.loads(resumed.splitlines()[-1])["record"]["ref"] == "139"
        assert "own ids" in refused("events", "todo", *at(a), "--after", 5)


@pytest.mark.thorough
def test_large_imports_go_on_while_slots_move(directory, redis_port):
    users = [f"u{number}" for number in range(20000)]
    with Shards(directory) as shards, contextlib.closing(RespClient(redis_port, 2)) as redis:
        a, b = shards.add("a", "b").await_maps()
        import_all(*at(a))
        accepted(a("COUPON.STOCK", "tea", len(users)))
        sets = ["plain", "{tag}x", "odd}{", *users[:200]]
        accepted(redis.pipeline([*(("ZADD", key, 1, "m", 2, "n") for key in sets), ("EXPIRE", "odd}{", 1000)]))
        imports = {
            ("todos", "-"): ("user,kind,ref\n" + "".join(f"{user},k,z\n" for user in users), "stored: 20000;"),
            ("push", "tea", "-", "--id", "one"): ("user\n" + "\n".join(users), "from this push: 20000\n"),
            ("board", "riders", "-", "--replace"): ("member,score\n" + ",1\n".join([*users, ""]), "swapped in: 20000"),
            ("redis", f"127.0.0.1:{redis_port}"): ("", f"copied: {len(sets)},"),
        }
        def import_each():
            for words, (text, report) in imports.items():
                assert report in succeed("import", *words, *at(b), input=text)

        with ThreadPoolExecutor() as pool:
            importing = pool.submit(import_each)
            for name in itertools.takewhile(lambda _: not importing.done(), itertools.cycle("ab")):
                succeed("cluster", "drain", name, *at(a))
                succeed("call", *at(a), "--shard", name, "SHARD.DRAIN", "off")
        importing.result()
        client = shards.await_maps().client()
        assert succeed("call", *at(a), "DBSIZE") == f"{len(sets)}\n" and client("TTL", "odd}{") > 0
        assert json.loads(succeed("call", *at(a), "TODO.KINDS"))[0]["open"] == len(users) + 2 * len(USERS)

        rules = "coupon,store,product,exclude,verbatim\n" + "".join(f"tea,{user},p,no,yes\n" for user in [*users, "z"])
        succeed("import", "scopes", "-", *at(b), input=rules)
        assert succeed("export", "scopes", "tea", *dirs(a)).count("\n") == len(users) + 2
        overall = "user,coupon,state,claims\nann,milk,forgotten,1\n*,milk,overall,70\n"
        assert "cannot take an overall count" in refused("import", "grants", "-", *at(a), input=overall)


@pytest.mark.thorough
def test_every_shard_is_reached_by_tls_as_the_same_tenant(directory, authority, monkeypatch):
    tenants = directory / "tenants"
    admin = "root", add_tenant(tenants, "root", "admin")
    token = add_tenant(tenants, "app", "zset:write")
    monkeypatch.setenv("HOTSHELF_TOKEN", add_tenant(tenants, "node", "shard"))
    with Shards(directory, "--tenants", tenants, "--follow-as", "node", *authority.issue("node").for_server,
                "--tls-ca-cert-file", authority.cert, login=admin, tls=authority.context()) as shards:
        a, _ = shards.start("ab")
        monkeypatch.setenv("HOTSHELF_TOKEN", token)
        target = *at(a), "--cacert", authority.cert, "--tenant", "app"
        lines = "".join(f"ZADD {user} 1 m\n" for user in USERS) + "DBSIZE\n"
        assert succeed("call", *target, input=lines).split()[-1] == str(len(USERS))
        assert len(succeed("cluster", "status", *target).splitlines()) == 3
        assert "NOPERM" in refused("cluster", "drain", "b", *target)
