"""`hotshelf kafka` against a real broker. One worker runs all these tests, so that they share it."""
import itertools
import json
import re
import subprocess
from collections import Counter

import databases
import kafka_fixtures
import pytest
from change_records import canal, debezium
from connectors import Process
from consoles import dashboard_metrics
from kafkas import JAVA, PASSWORD, SHORT_SESSION
from nodes import pair, word_of
from pages import expect_walk_through
from servers import BUILD, PROGRAM, PROJECT, TOOLS, ReservedPort, add_tenant, eventually, hotshelf

pytestmark = pytest.mark.xdist_group("kafka")
broker, connect = kafka_fixtures.broker, kafka_fixtures.connect

SUMS = "ZINCRBY sums {/n} {/who}"


def ones(count, who="ann"):
    return [{"who": who, "n": 1}] * count


def await_offsets(client, topic, *ends):
    eventually(lambda: [client("SOURCE.OFFSET", topic, f"{topic}/{at}") for at in range(len(ends))] == list(ends))


def sums_of(client):
    return dict(client("ZRANGE", "sums", 0, -1, "WITHSCORES"))


def test_the_server_and_the_libraries_do_not_link_librdkafka():
    def links(name):
        return "librdkafka" in subprocess.check_output(["ldd", BUILD / name], text=True)
    assert links("hotshelf-kafka") and not any(map(links, ["hotshelf", "libhotshelf.so", "libhotshelf-client.so"]))


def test_the_manuals_walk_through_prints_what_it_shows(broker, start, directory, monkeypatch):
    start(name="hotshelf-data")
    monkeypatch.setenv("BROKERS", broker.address)
    expect_walk_through((PROJECT / "docs" / "kafka.md").read_text(), BUILD, directory)


def test_aborted_transactions_are_left_out_and_the_offset_passes_their_markers(broker, connect, server):
    topic, client = broker.topic(), server.resp()
    producer = broker.producer(**{"transactional.id": topic, "message.timeout.ms": 60000})
    producer.init_transactions(60)
    connector = connect(server, topic, SUMS)
    for who in "kept", "aborted", "kept", "aborted":
        producer.begin_transaction()
        broker.send(topic, ones(700, who), producer)
        (producer.commit_transaction if who == "kept" else producer.abort_transaction)(60)
    await_offsets(client, topic, 2804)
    assert sums_of(client) == {"kept": 1400}
    eventually(lambda: broker.committed(topic, topic) == 2804)
    assert (connector.metric("messages_total", "applied"), connector.metric("lag")) == (1400, 0)


def test_the_metrics_are_well_formed_and_are_those_of_the_manual_and_the_alerts(broker, connect, server):
    names = set()
    for way in SUMS, "todo":
        page = eventually(connect(server, broker.topic(), way).page)
        subprocess.run([TOOLS / "promtool", "check", "metrics"], input=page, text=True, check=True)
        names |= set(re.findall(r"^# TYPE hotshelf_kafka_(\w+)", page, re.M))
    assert names == set(re.findall(r"^\| `(\w+)` \|", (PROJECT / "docs/kafka.md").read_text(), re.M))
    assert set() < set(re.findall(r"hotshelf_kafka_(\w+)", (PROJECT / "net/console/alerts.yml").read_text())) < names
    assert set() < dashboard_metrics("kafka_") < {f"kafka_{name}" for name in names}


def test_a_compacted_topic_is_read_across_its_gaps_and_from_within_one(broker, connect, server):
    topic = broker.topic(cleanup_policy="compact", segment_ms=1, min_cleanable_dirty_ratio=0)
    client, producer = server.resp(), broker.producer()
    for key, values in ("ann", [1]), ("bob", [1, 2, 3, 4]), ("cat", [5, None]), ("dan", [6]), ("eve", [7]):
        broker.send(topic, values, producer, key=key)
    eventually(lambda: [each.offset() for each in broker.read(topic)] == [0, 4, 6, 7, 8])
    client.pipeline([("SOURCE.SEEK", topic, f"{topic}/0", 2), ("ZADD", "sums", 9, "cat")])
    connect(server, topic, "ZINCRBY sums {value} {key}\nwhen tombstone: ZREM sums {key}")
    await_offsets(client, topic, 9)
    assert sums_of(client) == {"bob": 4, "dan": 6, "eve": 7}


def test_connectors_share_partitions_and_read_an_added_one_from_its_start(broker, connect, server):
    topic, client = broker.topic(2), server.resp()
    both = [connect(server, topic, SUMS, "--kafka", "topic.metadata.refresh.interval.ms=300", *SHORT_SESSION)
            for _ in range(2)]
    eventually(lambda: [each.page().count("hotshelf_kafka_lag{") for each in both] == [1, 1])
    for partition in 0, 1:
        broker.send(topic, ones(3000), partition=partition)
    eventually(lambda: [each.metric("messages_total", "applied") for each in both] == [3000, 3000])
    broker.grow(topic, 3)
    eventually(lambda: len(broker.admin.list_topics(topic).topics[topic].partitions) == 3)
    broker.send(topic, ones(500), partition=2)
    await_offsets(client, topic, 3000, 3000, 500)
    assert sums_of(client) == {"ann": 6500}


def test_a_zombie_applies_nothing_twice(broker, connect, server):
    topic, client = broker.topic(), server.resp()
    zombie = connect(server, topic, "TODO.ADD {/who} fine {offset}\n" + SUMS, "--retry", "not_found", *SHORT_SESSION)
    broker.send(topic, ones(2000))
    zombie.await_saying("trying again").freeze()  # with all those messages in hand
    client("TODO.DEFINE", "fine")
    connect(server, topic, SUMS, *SHORT_SESSION)
    await_offsets(client, topic, 2000)
    zombie.thaw()
    eventually(lambda: zombie.said().count("reading") > 1)  # once it has joined the group again
    broker.send(topic, ones(1))
    await_offsets(client, topic, 2001)
    assert sums_of(client) == {"ann": 2001}


def test_dead_letters_keep_their_messages_and_the_others_apply_in_order(broker, connect, server, rng):
    topic, client = broker.topic(retention_ms=-1), server.resp()
    client("TODO.DEFINE", "fine")
    rules = "ZINCRBY sums 1 {/who}\nTODO.ADD {/who} {/kind} {offset}\nwhen /done exists: TODO.DONE {/who} fine {/done}"
    values = [{"who": "ann", "kind": "fine", "done": at} for at in range(3000)]
    bad = sorted({0, 1, 2999, *rng.sample(range(3000), 20)})
    for at in bad:
        values[at] = ['{"who": ', '{"kind": "fine"}', '{"who": "bob", "kind": "tax"}'][bad.index(at) % 3]
    broker.send(topic, values, key="k", timestamp=10**12)
    connector = connect(server, topic, rules)
    await_offsets(client, topic, 3000)
    assert sums_of(client) == {"ann": 3000 - len(bad)}
    refs = [event["record"]["ref"] for event in client("EVENTS.READ", "todo", "COUNT", 9999)[::2]]
    assert refs == [str(at) for at in range(3000) if at not in bad]
    eventually(lambda: connector.metric("dead_letters") == connector.metric("messages_total", "dead") == len(bad))

    def run(*words):
        return hotshelf("kafka", *words, "--as", topic, "--port", server.port)

    letters = list(map(json.loads, run("letters").stdout.splitlines()))
    assert [(each["offset"], each["key"], each["value"], each["time"]) for each in letters] == [
        (at, "k", values[at], 10**12) for at in bad]
    assert "not JSON" in letters[0]["reason"] and "{/who} is missing" in letters[1]["reason"]
    assert letters[2]["reason"].startswith("NOT_FOUND ") and "'tax'" in letters[2]["reason"]
    client("TODO.DEFINE", "tax")
    replay = "replay", "--map", connector.output.with_suffix(".map")
    assert run(*replay, 3).returncode == 0 and "no dead letter 3" in run(*replay, 3).stderr
    rest, taxes = run(*replay), bad[2::3]
    assert json.loads(rest.stdout) == {"replayed": len(taxes) - 1, "failed": len(bad) - len(taxes)}
    assert rest.returncode == 1 and sums_of(client)["bob"] == len(taxes)
    assert {todo["ref"] for todo in client("TODO.LIST", "bob")} == set(map(str, taxes))


def test_refusals_that_may_pass_are_retried_and_chosen_ones_ignored(broker, connect, start):
    topic, client = broker.topic(), (server := start("--memory", "32M")).resp()
    client.pipeline([("TODO.DEFINE", "fine"), ("COUPON.DEFINE", "lunch", "STOCK", 9990, "AMOUNT", 1)])
    for first in itertools.count(step=500):
        members = [word for at in range(first, first + 500) for word in (1, f"{at:0400}")]
        if word_of(client("ZADD", "ballast", *members)):
            break
    broker.send(topic, [{"who": f"{at:0400}", "n": 1} for at in range(10000)])
    connector = connect(server, topic, "COUPON.CLAIM lunch {offset}\n" + SUMS, "--ignore", "SOLD_OUT")
    connector.await_saying("OOM")
    eventually(lambda: connector.metric("stalled_seconds") > 0.3 and connector.metric("errors_total", "server") > 1)
    client("DEL", "ballast")
    await_offsets(client, topic, 10000)
    assert client("ZCARD", "sums") == 9990 and client("ZCOUNT", "sums", 1, 1) == 9990
    assert client("SOURCE.INFO", topic)["letters"] == 0 and connector.metric("messages_total", "ignored") == 10
    eventually(lambda: connector.metric("stalled_seconds") == 0)


# With the first count, the end has been fetched when the partition is paused. The second would fill the backlog.
@pytest.mark.parametrize("count", [6000, 40000])
def test_a_partition_that_waits_keeps_no_other_back_and_loses_nothing(broker, connect, server, count):
    topic, client = broker.topic(2), server.resp()
    client("TODO.DEFINE", "fine")
    broker.send(topic, [{"paid": "F1"}, *ones(count)], partition=0)
    rules = """when /paid exists: TODO.DONE ann fine {/paid}
               when /fined exists: TODO.ADD ann fine {/fined}
               when /n exists: """ + SUMS
    connector = connect(server, topic, rules, "--retry", "NOT_FOUND").await_saying("/0 waits")
    broker.send(topic, ones(30000, "bob"), partition=1)
    await_offsets(client, topic, 0, 30000)
    eventually(lambda: connector.metric("stalled_seconds") > 0)
    broker.send(topic, [{"fined": "F1"}], partition=1)
    await_offsets(client, topic, count + 1, 30001)
    assert sums_of(client) == {"ann": count, "bob": 30000} and client("TODO.LIST", "ann") == []


def test_an_offset_that_kafka_lacks_stops_the_connector_until_a_person_moves_it(broker, connect, server):
    topic, client = broker.topic(retention_ms=3600000, segment_ms=1), server.resp()
    broker.send(topic, ones(10), timestamp=1000)
    eventually(lambda: broker.offsets(topic)[0] == 10)
    broker.send(topic, ones(5))
    for offset, cause in (3, "deleted before they were applied"), (99, "made anew"):
        for rules in SUMS, "format canal\n" + SUMS:
            client("SOURCE.SEEK", topic, f"{topic}/0", offset)
            connector = connect(server, topic, rules)
            assert connector.wait() == 1 and cause in connector.said()
            assert f"SOURCE.SEEK '{topic}' {topic}/0 10" in connector.said() and sums_of(client) == {}
    client("SOURCE.SEEK", topic, f"{topic}/0", 10)
    connect(server, topic, SUMS)
    await_offsets(client, topic, 15)
    client("SOURCE.SEEK", topic, f"{topic}/0", 13)  # which a running connector follows
    await_offsets(client, topic, 15)
    assert sums_of(client) == {"ann": 7}


@pytest.mark.parametrize("form, field", [("debezium", "/after/id"), ("canal", "/data/id")])
def test_changes_that_come_again_after_a_restart_of_the_connector_count_once(broker, connect, server, form, field):
    def changes(first, end, sent):
        return [debezium("c", at, after={"id": at}, sent=sent) if form == "debezium" else
                canal("INSERT", at // 50, [{"id": at}], sent=sent) for at in range(first, end)] + [None]

    topic, client, rules = broker.topic(), server.resp(), f"ZINCRBY sums 1 {{{field}}}"
    broker.send(topic, changes(0, 300, 0))
    unaware = connect(server, topic, rules)
    assert unaware.wait() == 1 and f"format {form}" in unaware.said() and client("SOURCE.LIST") == []
    first = connect(server, topic, f"format {form}\n{rules}")
    await_offsets(client, topic, 301)
    first.stop()
    broker.send(topic, changes(120, 400, 1))
    second = connect(server, topic, f"format {form}\n{rules}")
    await_offsets(client, topic, 582)
    assert sums_of(client) == dict.fromkeys(map(str, range(400)), 1) and second.metric("resent_changes_total") == 180


def add_todos(client, users):
    client.pipeline([("TODO.DEFINE", "k"),
                     *(("TODO.ADD", user, "k", f"r{at}", "DATA", user) for at, user in enumerate(users))])


def await_position(client, topic, position, events="todo"):
    eventually(lambda: client("EVENTS.INFO", events)["consumers"].get(topic) == position)


def test_events_go_out_as_the_command_line_prints_them_and_where_java_would_put_them(broker, connect, server, rng):
    topic, javas, client = broker.topic(7), broker.topic(7), server.binary()
    users = [*(f"driver-{rng.randrange(10**width)}" for width in range(1, 30)), "骑手", 'a"b\\c/\x7f\x01']
    add_todos(client, [*users * 3, "\udcff"])
    connect(server, topic, "todo")
    subprocess.run([*JAVA, "-Dfile.encoding=UTF-8", "org.apache.kafka.tools.ConsoleProducer", "--bootstrap-server",
                    broker.address, "--topic", javas, "--reader-property", "parse.key=true"],
                   input="".join(f"{user}\tx\n" for user in users).encode(), check=True)
    await_position(client, topic, 3 * len(users) + 1)
    messages = broker.read(topic)
    printed = hotshelf("call", "--port", server.port, "EVENTS.READ", "todo").stdout
    texts = sorted((each.value().decode() for each in messages), key=lambda text: json.loads(text)["id"])
    assert f"[{','.join(texts)}]\n" == printed
    assert {(each.key(), each.partition()) for each in messages if each.key() != b"\xff"} == {
        (each.key(), each.partition()) for each in broker.read(javas)}


def test_events_with_no_user_are_keyed_by_their_coupon_or_board(broker, connect, start):
    client = (server := start("--clock", "manual")).binary()
    client.pipeline([("COUPON.DEFINE", "lunch", "STOCK", 1, "AMOUNT", 1), ("COUPON.CLAIM", "lunch", "ann"),
                     ("BOARD.DEFINE", "daily", "PERIOD", "day"),
                     ("BOARD.RECORD", "daily", "ann", "METRICS", "score", 1), ("CLOCK.SET", "1970-01-02T00:00:00Z")])
    for events, keys in ("coupon", [b"ann", b"lunch"]), ("board", [b"daily"]):
        connect(server, topic := broker.topic(), events)
        await_position(client, topic, len(keys), events)
        assert [each.key() for each in broker.read(topic)] == keys


def test_the_position_stays_before_an_event_that_kafka_refuses(broker, connect, server):
    topic, client = broker.topic(max_message_bytes=2000), server.binary()
    add_todos(client, ["ann"])
    connector = connect(server, topic, "todo")
    await_position(client, topic, 1)
    client.pipeline([("TODO.ADD", "ann", "k", "large", "DATA", "d" * 4000), ("TODO.ADD", "ann", "k", "small")])
    assert connector.wait() == 1 and "Kafka does not take event 2" in connector.said()
    assert "dddd" not in connector.said()
    assert client("EVENTS.INFO", "todo")["consumers"] == {topic: 1} and len(broker.read(topic)) == 1


def test_both_ways_follow_a_failover(broker, connect, node):
    old, new = pair(node)
    inward, outward, nodes = broker.topic(), broker.topic(), f"127.0.0.1:{old.port},127.0.0.1:{new.port}"
    old("TODO.DEFINE", "k")
    connect(nodes, inward, "TODO.ADD {/who} k {offset}\n" + SUMS)
    connect(nodes, outward, "todo")
    broker.send(inward, ones(4000))
    eventually(lambda: old("ZCARD", "sums") == 1)
    assert old("FAILOVER") == "OK"
    broker.send(inward, ones(1000))
    eventually(lambda: new["role"] == "master")
    await_position(new, outward, 5000)
    events = {each.value() for each in broker.read(outward)}
    assert sums_of(new) == {"ann": 5000} and sorted(json.loads(each)["id"] for each in events) == list(range(1, 5001))


def test_sasl_tls_and_a_token_need_no_secret_on_the_command_line(broker, connect, start, directory, monkeypatch):
    monkeypatch.setenv("HOTSHELF_TOKEN", token := add_tenant(directory / "tenants", "feeder", "source:write",
                                                             "todo:write", "events:write"))
    client = (server := start("--tenants", directory / "tenants")).resp(login=("feeder", token))
    client("TODO.DEFINE", "k")
    inward, outward = broker.topic(), broker.topic()
    broker.send(inward, ones(3))

    def secure(password):
        (directory / password).write_text(
            f"\ufeff# the feeder\r\nsecurity.protocol = SASL_SSL\r\n\r\nsasl.mechanism=PLAIN\r\n"
            f"sasl.username=feeder\r\nsasl.password={password}\r\nssl.ca.location={broker.certificate}\r\n")
        return "--brokers", broker.secure_address, "--kafka-file", directory / password, "--tenant", "feeder"

    refused = connect(server, inward, "TODO.ADD {/who} k {offset}", *secure("wrong-word"))
    refused.await_saying("Invalid username or password")
    assert refused.metric("errors_total", '"kafka"') > 0 and "wrong-word" not in refused.said()
    refused.kill()
    connect(server, inward, "TODO.ADD {/who} k {offset}", *secure(PASSWORD))
    connect(server, outward, "todo", *secure(PASSWORD))
    await_position(client, outward, 3)
    assert len(broker.read(outward)) == 3


@pytest.mark.parametrize("words, cause", [
    ("", "say in, out"), ("in --brokers b --topic t --as n", "--map is missing"), ("out --as n", "which events"),
    ("out todo --topic t --as n", "--brokers is missing"), ("out todo --brokers b --topic a,b --as n", "topic's name"),
    ("out todo --brokers b --topic t --as n --kafka acks=1", "acks must stay"),
    ("out todo --brokers b --topic t --as n --kafka topic.request.required.acks=0", "acks must stay"),
    ("out todo --brokers b --topic t --as n --kafka no.such=1", "'no.such' is refused"),
    ("in --map MAP --brokers b --topic t --as n --kafka auto.offset.reset=latest", "must stay 'error'"),
    ("in --map MAP --dry-run --ignore OOM", "always retried"), ("in --map MAP --dry-run --retry SOON", "first word"),
    ("in --map MAP --dry-run --kafka-file MAP", "line 1 is not KEY=VALUE"),
    ("in --map nowhere --dry-run", "cannot open"),
])
def test_a_wrong_command_line_is_refused_before_anything_is_reached(directory, words, cause):
    (directory / "map").write_text(SUMS)
    with ReservedPort() as nobody:
        places = {"MAP": directory / "map", "b": f"127.0.0.1:{nobody.number}"}
        words = [places.get(word, word) for word in words.split()]
        result = hotshelf("kafka", *words, "--port", nobody.number, input="")
    assert result.returncode == 2 and cause in result.stderr


def test_both_ways_wait_for_a_broker_that_restarts(broker, connect, server):
    inward, outward, client = broker.topic(), broker.topic(), server.resp()
    connect(server, inward, SUMS)
    broker.send(other := broker.topic(), ones(1, "bob"))
    leaver = connect(server, other, SUMS)  # which has an offset to commit when it is stopped
    await_offsets(client, other, 1)
    out = connect(server, outward, "todo")
    broker.send(inward, ones(100))
    add_todos(client, ["ann"])
    await_position(client, outward, 1)
    broker.kill()
    add_todos(client, ["bob"] * 50)
    eventually(lambda: out.metric("stalled_seconds") > 0.3 and out.metric("lag") == 50)
    assert client("EVENTS.INFO", "todo")["consumers"] == {outward: 1}
    leaver.stop()
    broker.start().send(inward, ones(100))
    await_offsets(client, inward, 200)
    await_position(client, outward, 51)
    assert sums_of(client) == {"ann": 200, "bob": 1}
    assert [json.loads(each.value())["id"] for each in broker.read(outward)] == list(range(1, 52))


@pytest.mark.thorough
def test_the_benchmark_measures_both_ways(broker, directory):
    result = subprocess.run([PROGRAM.with_name("hotshelf-bench"), *"--members 3000 --users 1000 --rounds 1".split(),
                             "--round-ms", "200", "--peer", "none", "--dir", directory, "--brokers", broker.address,
                             "kafka"], capture_output=True, text=True, timeout=300, check=False)
    assert result.returncode == 0 and result.stdout.count("the goal of") == 3, result.stderr


@pytest.mark.thorough
@pytest.mark.parametrize("has_schemas", [True, False])
def test_the_real_debezium_feeds_a_board_through_a_crash(broker, connect, server, directory, has_schemas):
    topic, client = broker.topic(3), server.resp()
    client("BOARD.DEFINE", "fees", "SCALE", 2, "METRIC", "fee", "sum", "METRIC", "orders", "sum")
    fee = "{/after/fee}" if has_schemas else "{decimal=2:/after/fee}"
    connector = connect(server, topic, f"""format debezium
        when /op != d and /after/state = done and /before/state != done: \
            BOARD.RECORD fees {{/after/courier}} AT {{micros:/after/at}} METRICS fee {fee} orders 1
        when /op = d: ZINCRBY sums 1 {{key/id}}""")
    with databases.Postgres("-c", "wal_level=logical") as postgres:
        change = postgres.start().create()

        def insert(first, last):
            change(f"INSERT INTO orders SELECT n, 'c' || n % 7, n * 1.01 - 20, CASE n % 2 WHEN 0 THEN 'done' END, "
                   f"now() AT TIME ZONE 'UTC' FROM generate_series({first}, {last}) n")

        def await_all(deleted):
            wanted = {name: float(total) for name, total in change(
                "SELECT courier, sum(fee) FROM (TABLE orders UNION ALL TABLE gone) AS every "
                "WHERE state = 'done' GROUP BY 1")}
            eventually(lambda: {name: float(score) for _, name, score in client("BOARD.TOP", "fees", 9)} == wanted
                       and Counter(sums_of(client).values()) == Counter([1] * deleted), 120)

        change("CREATE TABLE orders (id int PRIMARY KEY, courier text, fee numeric(10, 2), state text, at timestamp);"
               "CREATE TABLE gone (LIKE orders); ALTER TABLE orders REPLICA IDENTITY FULL")
        insert(1, 100)
        engine = Process(
            directory / "debezium.log", *JAVA, PROJECT / "tests/kafka/Capture.java", broker.address, topic, "name=shop",
            "connector.class=io.debezium.connector.postgresql.PostgresConnector", "plugin.name=pgoutput",
            "database.hostname=127.0.0.1", f"database.port={postgres.port}", "database.user=shop",
            f"database.password={databases.PASSWORD}", f"database.dbname={change.name}",
            "topic.prefix=shop", "table.include.list=public.orders", "offset.flush.interval.ms=3600000",
            f"offset.storage.file.filename={directory}/offsets", f"converter.schemas.enable={has_schemas}").start()
        try:
            await_all(0)
            insert(101, 300)
            change("UPDATE orders SET state = 'done' WHERE id % 3 = 0")
            change("WITH old AS (DELETE FROM orders WHERE id % 50 = 0 RETURNING *) INSERT INTO gone TABLE old")
            await_all(6)
            engine.kill()
            insert(301, 320)
            engine.start()
            await_all(6)
        finally:
            print(engine.said())
            engine.kill()
    assert connector.metric("resent_changes_total") > 0 and client("SOURCE.INFO", topic)["letters"] == 0
