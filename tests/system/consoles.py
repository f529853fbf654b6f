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

from servers import PROGRAM, PROJECT, TOOLS, die_with_parent, eventually

RULES = PROJECT / "net" / "console" / "alerts.yml"


def basic(name, token):
    return {"Authorization": "Basic " + base64.b64encode(f"{name}:{token}".encode()).decode()}


def promtool(*words, **options):
    result = subprocess.run([TOOLS / "promtool", *words], capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def await_metrics(console, wanted):
    return eventually(lambda: wanted.items() <= (found := console.metrics()).items() and found)


def texts_in(page, selector):
    return page.execute_script("return [...document.querySelectorAll(arguments[0])].map(n => n.textContent)", selector)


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
        yield driver
    finally:
        driver.quit()
