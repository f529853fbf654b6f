"""A real console process, and a headless Chromium to point at it."""
import base64
import contextlib
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import time
import urllib.parse

from servers import PROGRAM, PROJECT, TOOLS, die_with_parent, eventually

RULES = PROJECT / "net" / "console" / "alerts.yml"
DASHBOARD = RULES.with_name("dashboard.json")
LOOKS = [(390, "light"), (390, "dark"), (1360, "light"), (1360, "dark")]


def basic(name, token):
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{token}".encode()).decode()}


def promtool(*words, **options):
    result = subprocess.run([TOOLS / "promtool", *words], capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def await_metrics(console, wanted):
    return eventually(lambda: wanted.items() <= (found := console.metrics()).items() and found)


class Console:
    def __init__(self, directory, *flags):
        self.process = subprocess.Popen([PROGRAM, "console", "--attach", directory, "--port", "0", *flags],
                                        stderr=subprocess.PIPE, text=True, preexec_fn=die_with_parent)
        line = self.process.stderr.readline()
        assert "console ready" in line, line
        self.port = int(re.search(r":(\d+)/", line)[1])

    def close(self):
        self.process.terminate()
        said = self.process.communicate(timeout=60)[1]
        assert self.process.returncode == 0, said

    def get(self, path, method="GET", **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def send(self, path):
        """Gives a socket on which that request has been sent."""
        connection = socket.create_connection(("127.0.0.1", self.port))
        connection.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        return connection

    def panel(self, path, **headers):
        status, text = self.get(f"/page/{path}", **headers)
        assert status == 200, text
        return json.loads(text)

    def metrics(self, **headers):
        """By name and labels, without the prefix."""
        status, text = self.get("/metrics", **headers)
        lines = re.findall(r"^hotshelf_(.*) (\S+)$", text, re.M)
        assert status == 200 and len(dict(lines)) == len(lines) > 0, text
        return {name: float(value) for name, value in lines}


class Consoles(contextlib.ExitStack):
    def start(self, server, *flags):
        return self.enter_context(contextlib.closing(Console(server.dir, *flags)))


@contextlib.contextmanager
def browser(*flags):
    from selenium import webdriver  # which only these tests need
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
                 "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1360,1260",
                 *["--no-sandbox"] * (os.geteuid() == 0), *flags]:
        options.add_argument(flag)
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    try:
        yield Page(driver)
    finally:
        driver.quit()


def dashboard_metrics(prefix):
    """The names that the dashboard uses, without `hotshelf_`, that begin as this pattern does."""
    return set(re.findall(rf"hotshelf_((?={prefix})\w+?)(?:_bucket)?\b", DASHBOARD.read_text()))


class Page:
    """A browser's tab. Whatever it is asked to find or do, it waits for, as the page changes under it."""

    def __init__(self, driver):
        self.driver = driver
        self.run = driver.execute_script

    def open(self, console, **route):
        self.driver.get("about:blank")
        self.driver.get_log("browser")
        self.driver.get(f"http://127.0.0.1:{console.port}/#{urllib.parse.urlencode(route)}")

    def go(self, **route):
        """It returns once the page has taken down the last view."""
        self.driver.execute_async_script("""
            const [hash, done] = arguments;
            if (location.hash.slice(1) === hash) return done();
            addEventListener("hashchange", () => done(), {once: true});
            location.hash = hash;""", urllib.parse.urlencode(route))

    def emulate(self, width=1360, scheme="light", zone="UTC"):
        send = self.driver.execute_cdp_cmd
        send("Emulation.setDeviceMetricsOverride",
             {"width": width, "height": 1000, "deviceScaleFactor": 1, "mobile": False})
        send("Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        send("Emulation.setTimezoneOverride", {"timezoneId": zone})

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(n => n.textContent)", selector)

    def until(self, read, is_right):
        deadline = time.monotonic() + 60
        while not is_right(found := read()):
            assert time.monotonic() < deadline, (found, self.texts("main"))
            time.sleep(0.02)
        return found

    def has(self, selector, texts):
        self.until(lambda: self.texts(selector), lambda found: found == texts)

    def says(self, selector, *words):
        return self.until(lambda: " ".join(self.texts(selector)), lambda found: all(word in found for word in words))

    def has_rows(self, selector, rows):
        """Each row is compared as far as it is given."""
        script = """return [...document.querySelectorAll(arguments[0] + " tbody tr")]
                        .map(row => [...row.cells].map(cell => cell.textContent))"""
        self.until(lambda: self.run(script, selector), lambda found: len(found) == len(rows) and all(
            cells[:len(row)] == row for cells, row in zip(found, rows)))

    def click(self, selector, text):
        script = """const link = [...document.querySelectorAll(arguments[0] + " a")]
                        .find(each => each.textContent === arguments[1]);
                    const done = arguments[2];
                    if (!link) return done(false);
                    addEventListener("hashchange", () => done(true), {once: true});
                    link.click();"""
        self.until(lambda: self.driver.execute_async_script(script, selector, text), bool)

    def type(self, key, text):
        """Submits the form for that key of the URL, which must change it, and awaits the new view."""
        script = "return document.getElementById(arguments[0])"
        field = self.until(lambda: self.run(script, f"ask-{key}"), bool)
        self.run("arguments[0].value = arguments[1]", field, text)
        field.send_keys("\n")
        self.until(lambda: self.run(script, f"ask-{key}"), lambda found: found != field)

    def expect_no_barriers_in_any_look(self):
        for look in LOOKS:
            self.emulate(*look)
            assert self.find_barriers() == [], look

    def find_barriers(self):
        """What axe-core finds against WCAG 2.2 AA, controls under 44 px, and whatever is wider than the window."""
        if not self.run("return 'axe' in window"):
            self.run((TOOLS / "node_modules" / "axe-core" / "axe.min.js").read_text())
        return self.driver.execute_async_script("""
            const controls = [...document.querySelectorAll("input, button, .button, nav a")];
            const small = controls.filter(each => each.checkVisibility() &&
                Math.min(each.offsetWidth, each.offsetHeight) < 44).map(each => `small: ${each.outerHTML}`);
            const wide = document.documentElement.scrollWidth > document.documentElement.clientWidth ? ["wide"] : [];
            const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
            axe.run({runOnly, preload: false, resultTypes: ["violations"]}).then(({violations}) => arguments[0]([
                ...small, ...wide,
                ...violations.flatMap(({id, nodes}) => nodes.map(node =>
                    `${id}: ${node.html} ${node.failureSummary}`))]));
            """)
