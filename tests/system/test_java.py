"""The Java library's jar, built by Maven and used outside the checkout. The checks are in tests/clients/library."""
import contextlib
import json
import re
import shutil
import subprocess
import threading
import urllib.error
import urllib.request

import pytest
from nodes import Cluster, Lone
from servers import BUILD, IS_SANITIZED, PROJECT, ReservedPort, add_tenant, die_with_parent, eventually
from shards import Shards

pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("java"),
              pytest.mark.skipif(IS_SANITIZED, reason="Java cannot load a sanitized library")]

QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
JAR = "hotshelf-0.2.0.jar"


def copy_project(source, target):
    return shutil.copytree(PROJECT / source, target, ignore=shutil.ignore_patterns("target"))


def maven(project, build=BUILD):
    return subprocess.run(["mvn", "-q", "-B", f"-Dhotshelf.build={build}", "package"], cwd=project, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A directory with the jar and the compiled checks, and nothing else of the project."""
    home, project = tmp_path_factory.mktemp("java"), tmp_path_factory.mktemp("maven") / "library"
    built = maven(copy_project("net/bindings/java", project))
    assert built.returncode == 0, built.stdout
    shutil.copy(project / "target" / JAR, home)
    shutil.rmtree(project)
    subprocess.run(["javac", *(f"-J{flag}" for flag in QUICK_START), "-encoding", "UTF-8", "-cp", home / JAR,
                    "-d", home, *(PROJECT / "tests" / "clients" / "library").glob("*.java")], check=True)
    return home


@pytest.fixture
def check(home, directory):
    """Runs a check, and the actions that it asks for. A warning of -Xcheck:jni is a line that nothing expects."""
    def run_check(name, *words, **actions):
        unpacked = directory / "unpacked"
        unpacked.mkdir()
        command = ["java", *QUICK_START, "-Xcheck:jni", "-XX:StackShadowPages=10", f"-Dhotshelf.tmpdir={unpacked}",
                   "-cp", f"{JAR}:.", "library.Check", name, *words]
        with subprocess.Popen(list(map(str, command)), cwd=home, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              text=True, preexec_fn=die_with_parent) as process, contextlib.ExitStack() as stack:
            watchdog = threading.Timer(240, process.kill)
            watchdog.start()
            stack.callback(watchdog.cancel)
            stack.callback(process.kill)
            while (line := process.stdout.readline().strip()) in actions:
                actions[line]()
                print("done", file=process.stdin, flush=True)
            assert (line + process.stdout.read(), process.wait()) == ("passed", 0)
        assert not list(unpacked.iterdir())
    return run_check


@pytest.mark.parametrize("way", ["dir", "port"])
def test_each_form_of_argument_and_of_reply(check, start, rng, way):
    check("Calls.all", getattr(start("--clock", "manual"), way), rng.randrange(2**32))


@pytest.mark.parametrize("name", ["arguments", "deepStack", "manyThreads", "moreHandles", "closeAmidCalls",
                                  "idleHandles", "stoppedServer"])
def test_misuse_and_threads(check, server, name):
    check(f"Misuse.{name}", server.dir, server.port, freeze=server.freeze, kill=server.kill, start=server.start)


@pytest.mark.parametrize("way", ["dir", "port"])
def test_a_consumer_acknowledges_what_it_has_handled(check, server, way):
    check("Events.consume", getattr(server, way), kill=server.kill, start=server.start)


def test_tls_and_tenants(check, start, directory, authority):
    token = add_tenant(directory / "tenants", "fleet", "todo:write")
    client = authority.issue("client")
    server = start(*authority.issue("server").for_server, "--tls-ca-cert-file", authority.cert, "--tls-auth-clients",
                   "yes", "--tenants", directory / "tenants", kind=Lone)
    check("Networks.secure", server.port, authority.cert, client.cert, client.key, token)


def test_writers_and_a_consumer_go_through_a_failover(check, directory):
    with Cluster(directory) as cluster:
        cluster.start().await_whole()
        check("Networks.failover", cluster.list, kill=lambda: cluster.await_whole()[0].kill())


def test_shards(check, directory):
    with Shards(directory) as shards:
        check("Networks.shards", f"127.0.0.1:{shards.start('ab')['b'].leader().port}")


def test_the_manuals_example_prints_what_it_shows(home, server, directory):
    source, printed = re.search(r"```java\n(.*?)```.*?```text\n(.*?)```", (PROJECT / "docs" / "java.md").read_text(),
                                re.S).groups()
    (directory / "Example.java").write_text(source)
    assert subprocess.run(["java", *QUICK_START, "-cp", home / JAR, "Example.java", server.dir], cwd=directory,
                          stdout=subprocess.PIPE, text=True, timeout=120, check=True).stdout == printed


@pytest.mark.thorough
def test_no_jar_is_made_without_the_native_libraries(directory):
    built = maven(copy_project("net/bindings/java", directory / "library"), directory)
    assert built.returncode == 1 and "Run ./dev java" in built.stdout


@pytest.mark.thorough
def test_the_benchmark_measures_c_java_and_jedis(home, directory):
    def output(*words):
        return subprocess.run(list(map(str, words)), stdout=subprocess.PIPE, text=True, timeout=600, check=True).stdout

    class_path = output(PROJECT / "perf" / "java" / "compile", home / JAR, directory / "classes").strip()
    printed = output(BUILD / "hotshelf-bench", "--users", 1000, "--rounds", 1, "--round-ms", 60, "--dir", directory,
                     "--report", directory / "report", "--class-path", class_path, "java")
    assert len(json.loads((directory / "report.json").read_text())["figures"]) == 3
    assert re.search(r"gate from Java.* the goal of 20x\n.*from C.*\n.*the goal of 50%", printed)


def fetch(port, path, body=None):
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", body and json.dumps(body).encode(),
                                     {"Content-Type": "application/json"})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)
    except urllib.error.URLError:
        return None


@pytest.mark.thorough
def test_the_spring_example(server, directory):
    copy_project("net/bindings/java", directory / "library")
    copy_project("docs/examples/spring", directory / "shop")
    (directory / "pom.xml").write_text(
        "<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>both</artifactId>"
        "<version>0</version><packaging>pom</packaging>"
        "<modules><module>library</module><module>shop</module></modules></project>")
    built = maven(directory)
    assert built.returncode == 0, built.stdout

    call = server.binary()
    call("TODO.DEFINE", "debt", "LEVEL", "blocking", "BLOCKS", "checkout")
    call("TODO.ADD", "bob", "debt", "D-1")
    call("COUPON.DEFINE", "lunch", "STOCK", 5, "AMOUNT", 500)
    call("COUPON.SCOPE", "lunch", "STORES", "ALL")
    grant = call("COUPON.CLAIM", "lunch", "ann")["id"]
    cart = {"store": "north", "lines": [{"product": "rice", "money": 900}]}
    with ReservedPort() as reserved, contextlib.ExitStack() as stack:
        port = reserved.number
        process = stack.enter_context(subprocess.Popen(
            ["java", *QUICK_START, "-jar", directory / "shop" / "target" / "shop.jar", f"--hotshelf.dir={server.dir}",
             f"--server.port={port}"], preexec_fn=die_with_parent))
        stack.callback(process.kill)
        gate = eventually(lambda: process.poll() is not None or fetch(port, "/users/ann/gate/checkout"), 240)
        assert gate == (200, [])
        assert [todo["ref"] for todo in fetch(port, "/users/bob/gate/checkout")[1]] == ["D-1"]
        assert fetch(port, "/users/bob/orders/o-1", cart)[0] == 403
        for _ in "tried", "tried again":
            assert fetch(port, "/users/ann/orders/o-2", cart) == (200, {"toPay": 400, "grants": [grant]})
        assert fetch(port, "/users/ann/orders/o-3", cart) == (200, {"toPay": 900, "grants": []})
        assert fetch(port, "/users/ann/orders/o-3/payment", [grant])[0] == 409
        assert fetch(port, "/users/ann/orders/o-2/payment", [grant])[0] == 200
        assert [(each["state"], each["order"]) for each in call("COUPON.WALLET", "ann", "STATE", "all")] == [
            ("used", "o-2")]
        assert fetch(port, "/users/ann/orders/o-4", {"store": "north"})[0] == 400
        assert fetch(port, "/users/ann/orders/o-4", cart | {"lines": [{"product": "rice", "money": -1}]})[0] == 400
        server.kill()
        assert fetch(port, "/users/ann/orders/o-2/payment", [grant])[0] == 503
