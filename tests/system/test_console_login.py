"""Who may see what through the console."""
import json
import re

import pytest
from clients import accepted
from consoles import basic, browser
from servers import EmbeddedServer, add_tenant, eventually, hotshelf

KEY = "a-key-of-more-than-twenty-characters"
DATA_ROUTES = ["/page/node", "/page/user?user=ann", "/page/boards", "/page/coupons", "/page/kinds", "/page/shards",
               "/page/board?board=secret-board", "/page/sorted-set?key=z", "/page/sorted-sets", "/page/slow-log",
               "/page/groups?board=secret-board", "/page/member?board=secret-board&member=secret-member",
               "/page/consumers", "/page/sources", "/page/offsets?source=s", "/page/letters?source=s"]
ONLY_STATE = {"up", "state", "scrape_admitted"}


class Shop:
    """A server with tenants, and something in every domain."""

    def __init__(self, start, directory):
        self.file = directory / "tenants"
        rights = {"root": ["admin"], "todos": ["todo:read", "events:read"], "default": ["board:read"],
                  "shop": ["coupon:read"]}
        self.tokens = {name: add_tenant(self.file, name, *words) for name, words in rights.items()}
        self.server = start("--tenants", self.file)
        call = self.server.resp(login=("root", self.tokens["root"]))
        for line in ["TODO.DEFINE secret-kind", "TODO.ADD ann secret-kind secret-ref",
                     "EVENTS.ACK todo secret-consumer 0",
                     "BOARD.DEFINE secret-board", "BOARD.RECORD secret-board secret-member METRICS score 1",
                     "COUPON.DEFINE secret-coupon STOCK 5 AMOUNT 1", "COUPON.CLAIM secret-coupon ann"]:
            accepted(call(*line.split()))

    def login(self, name, token=None):
        return basic(name, token or self.tokens[name])

    def reload_without(self, name):
        lines = self.file.read_text().splitlines(keepends=True)
        self.file.write_text("".join(line for line in lines if not line.startswith(name)))
        assert "reloaded the tenants" in self.server.reload()


@pytest.fixture
def shop(start, directory):
    return Shop(start, directory)


@pytest.fixture
def key_file(directory):
    path = directory / "key"
    path.write_text(KEY + "\n")
    path.chmod(0o640)
    return path


def families(console, **headers):
    return {name.partition("{")[0] for name in console.metrics(**headers)}


def parts(console, **headers):
    return {name: part for path in ("boards", "coupons", "kinds", "user?user=ann")
            for name, part in console.panel(path, **headers).items()}


@pytest.mark.parametrize("flags", [[], ["--open-to-anyone"]])
def test_without_a_token_no_route_tells_more_than_the_state(shop, watch, flags):
    console = watch(shop.server, *flags)
    wrong = [shop.login("root", "x"), shop.login("root", shop.tokens["todos"]), shop.login("r" * 500, "x" * 5000),
             shop.login("", shop.tokens["root"]), *({"Authorization": text} for text in (
                 "", "Bearer", "Bearer  ", f"Bearer {shop.tokens['root']}", "Basic !!!", "Basic cm9vdA==", "Digest x"))]
    for headers in [{}, *wrong]:
        assert {console.get(path, **headers)[0] for path in DATA_ROUTES} == {401}, headers
        for path in "/", "/health", "/metrics", *DATA_ROUTES:
            assert "secret" not in console.get(path, **headers)[1]
    assert families(console) == ONLY_STATE and console.metrics()["scrape_admitted"] == 0
    assert console.get("/metrics", **wrong[0])[0] == 401 and console.get("/health")[0] == 200


def test_a_token_shows_what_its_rights_allow(shop, watch):
    console = watch(shop.server)

    def shown(**headers):
        found = parts(console, **headers)
        assert all(part is False or "secret" in str(part) for part in found.values())
        return {name for name, part in found.items() if part}

    assert shown(**shop.login("root")) == {"boards", "coupons", "kinds", "todos", "grants"}
    assert shown(**shop.login("todos")) == {"kinds", "todos"}
    assert shown(**shop.login("default")) == shown(Authorization=f"Bearer {shop.tokens['default']}") == {"boards"}
    assert "secret-consumer" in console.get("/metrics", **shop.login("root"))[1]
    todos = console.metrics(**shop.login("todos"))
    assert todos['open_todos{kind="secret-kind"}'] == todos["scrape_complete"] == todos["scrape_admitted"] == 1
    assert 'events_total{topic="todo"}' in todos and 'events_total{topic="coupon"}' not in todos
    status, text = console.get("/metrics", **shop.login("default"))
    assert status == 200 and set(re.findall(r"secret[\w-]*", text)) == {"secret-board"}
    assert families(console) == ONLY_STATE


def test_the_slow_log_and_the_connectors_go_by_the_tokens_rights(shop, key_file, watch):
    call = shop.server.resp(login=("root", shop.tokens["root"]))
    for line in ["CONFIG SET slowlog-log-slower-than 0", "SOURCE.REJECT s p 0 0 secret-reason", "MIRROR.BEGIN mirror",
                 "CONFIG SET slowlog-log-slower-than -1"]:
        accepted(call(*line.split()))
    console, root, todos = watch(shop.server, "--key-file", key_file), shop.login("root"), shop.login("todos")
    for path, part in [("slow-log", "entries"), ("letters?source=s", "letters")]:
        assert "secret-reason" in str(console.panel(path, **root)) and console.panel(path, **todos) == {part: False}
    assert console.panel("sources", **todos)["sources"] is False
    assert {row["consumer"] for row in console.panel("consumers", **root)["consumers"]} == {"secret-consumer", "mirror"}
    assert console.panel("consumers", **todos)["consumers"] == []
    assert console.panel("consumers", **shop.login("default"))["consumers"] is False
    assert "log in as a tenant" in console.panel("slow-log", Authorization=f"Bearer {KEY}")["entries"]["unread"]


def test_a_tenant_sees_its_own_coupons_grants_and_consumers(start, directory, watch):
    file = directory / "tenants"
    tokens = {name: add_tenant(file, name, "coupon:write", "events:write") for name in ("grocery", "pharmacy")}
    tokens["front"] = add_tenant(file, "front", "storefront")
    tokens["root"] = add_tenant(file, "root", "admin")
    server = start("--tenants", file)
    for name in "grocery", "pharmacy":
        call = server.resp(login=(name, tokens[name]))
        call("COUPON.DEFINE", f"{name}-coupon", "STOCK", 5, "AMOUNT", 1)
        call("COUPON.CLAIM", f"{name}-coupon", "ann")
        assert call("EVENTS.ACK", "coupon", "push", 0) == call("EVENTS.ACK", "coupon", f"{name}-feed", 0) == "OK"
    console = watch(server)
    logins = {name: basic(name, token) for name, token in tokens.items()}
    coupons, user, metrics = (console.get(path, **logins["grocery"])[1]
                              for path in ["/page/coupons", "/page/user?user=ann", "/metrics"])
    assert "grocery-coupon" in coupons and "grocery-coupon" in user and "grocery-feed" in metrics
    assert "pharmacy" not in coupons + user + metrics
    front = parts(console, **logins["front"])
    assert front["coupons"] is False and len(front["grants"]) == 2
    assert sum(name.startswith("consumer_lag_events") for name in console.metrics(**logins["root"])) == 4


def test_a_reload_revokes_a_token_and_changes_rights_at_once(shop, watch):
    console = watch(shop.server)
    assert parts(console, **shop.login("todos"))["kinds"] and parts(console, **shop.login("default"))["boards"]
    shop.file.write_text(shop.file.read_text().replace("board:read", "todo:read"))
    shop.reload_without("todos")
    assert {console.get(path, **shop.login("todos"))[0] for path in ["/metrics", *DATA_ROUTES]} == {401}
    assert {name for name, part in parts(console, **shop.login("default")).items() if part} == {"kinds", "todos"}


def test_a_frozen_server_admits_no_tenant_and_its_scrapes_still_say_that_it_is_down(shop, watch):
    console = watch(shop.server)
    shop.server.freeze()
    eventually(lambda: console.get("/health")[0] == 503)
    for headers in {}, shop.login("root"), shop.login("root", "x"):
        assert console.metrics(**headers)["up"] == 0
        assert set(json.loads(console.get(DATA_ROUTES[0], **headers)[1])) == {"state", "sentence"}
        assert console.get(DATA_ROUTES[1], **headers)[0] == (503 if headers else 401)


def test_a_restart_with_tenants_closes_a_console_that_was_open(server, directory, watch):
    server.binary()("BOARD.DEFINE", "secret")
    console = watch(server)
    assert parts(console)["boards"]
    add_tenant(directory / "tenants", "root", "admin")
    server.flags = ("--tenants", directory / "tenants")
    server.restart()

    def is_closed():
        status, text = console.get("/page/boards")
        assert "secret" not in text
        return status == console.get(DATA_ROUTES[0])[0] == 401

    eventually(is_closed)


def test_the_consoles_own_key_shows_everything_and_is_always_asked_for(shop, start, watch, key_file):
    key = {"Authorization": f"Bearer {KEY}"}
    console = watch(shop.server, "--key-file", key_file)
    assert all(parts(console, **key).values()) and "secret-consumer" in console.get("/metrics", **key)[1]
    assert parts(console, **shop.login("todos"))["boards"] is False
    plain = watch(start(name="plain"), "--key-file", key_file)
    for text in "", f"Bearer {KEY[:-1]}", f"Bearer {KEY}x", shop.login("default", "x")["Authorization"]:
        assert {each.get(DATA_ROUTES[0], Authorization=text)[0] for each in (plain, console)} == {401}
    assert families(plain) == ONLY_STATE and plain.get(DATA_ROUTES[0], **key)[0] == 200


def test_an_engine_with_only_a_socket_is_not_opened_to_other_users(start, watch, key_file):
    class Portless(EmbeddedServer):
        def command(self):
            return [*super().command()[:2], 0]

    server = start(kind=Portless)
    status, text = watch(server).get(DATA_ROUTES[0])
    assert status == 401 and "--key-file" in text and families(watch(server, "--metrics-only")) == ONLY_STATE
    assert watch(server, "--key-file", key_file).get(DATA_ROUTES[0], Authorization=f"Bearer {KEY}")[0] == 200
    assert watch(server, "--open-to-anyone").get(DATA_ROUTES[0])[0] == 200


@pytest.mark.parametrize("text, mode, message", [
    (KEY, 0o644, "open to every user"), ("", 0o600, "20 to 256"), ("short", 0o600, "20 to 256"),
    (f"{KEY} {KEY}", 0o600, "one word"), ("k" * 9999, 0o600, "only the key")], ids=range(5))
def test_a_weak_key_is_refused(directory, key_file, text, mode, message):
    key_file.write_text(text)
    key_file.chmod(mode)
    result = hotshelf("console", "--attach", directory, "--port", 0, "--key-file", key_file)
    assert result.returncode == 2 and message in result.stderr and KEY not in result.stderr


@pytest.mark.heavy
def test_the_page_asks_for_a_token_and_keeps_nothing_once_that_is_gone(shop, watch):
    console = watch(shop.server)
    with browser() as page:
        def log_in(name, token):
            eventually(lambda: driver.find_element("id", "log-in").is_displayed())
            driver.find_element("id", "tenant").clear()
            driver.find_element("id", "tenant").send_keys(name)
            driver.find_element("id", "token").send_keys(token + "\n")

        driver = page.driver
        page.open(console)
        log_in("todos", "guess")
        page.says("#why", "wrong")
        page.expect_no_barriers_in_any_look()
        log_in("todos", shop.tokens["todos"])
        page.says("#kinds", "secret-kind")
        driver.refresh()
        page.has("#boards, #coupons", ["Your token has no right to this."] * 2)
        page.type("user", "bob")
        page.says("#found", "no record", "that your token may read")
        page.type("user", "ann")
        page.says("#found", "secret-ref", "no right")

        shop.reload_without("todos")
        page.says("#why", "revoked")
        assert "secret" not in driver.page_source
        log_in("shop", shop.tokens["shop"])
        assert "no record" not in page.says("#found", "no right", "No grants.")
        driver.find_element("id", "log-out").click()
        page.go(view="user", user="ann")
        log_in("root", shop.tokens["root"])
        page.says("#found", "secret-ref", "secret-coupon")
        assert page.find_barriers() == []
        driver.find_element("id", "log-out").click()
        assert "secret" not in driver.page_source and page.run("return sessionStorage.length") == 0
        assert driver.current_url == f"http://127.0.0.1:{console.port}/"
