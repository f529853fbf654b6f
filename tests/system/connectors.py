"""Connectors, and other programs that run beside a server."""
import contextlib
import re
import signal
import subprocess
import urllib.request

from servers import PROGRAM, ReservedPort, die_with_parent, eventually


class Process:
    """What it says goes to a file."""

    def __init__(self, output, *words):
        self.output, self.words, self.process = output, words, None

    def start(self):
        with self.output.open("a") as output:
            self.process = subprocess.Popen(list(map(str, self.words)), stdout=output, stderr=output,
                                            preexec_fn=die_with_parent)
        return self

    def said(self):
        return self.output.read_text()

    def await_saying(self, words):
        eventually(lambda: self.process.poll() is not None or words in self.said())
        assert words in self.said(), self.said()
        return self

    def wait(self):
        status, self.process = self.process.wait(60), None
        return status

    def kill(self):
        self.process.kill()
        assert self.wait() == -signal.SIGKILL, self.said()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class Connector(Process):
    def __init__(self, output, subcommand, *flags):
        self.reserved, self.subcommand = ReservedPort(), subcommand
        super().__init__(output, PROGRAM, subcommand, *flags, "--metrics", self.reserved.number)

    def page(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with contextlib.suppress(OSError), opener.open(f"http://127.0.0.1:{self.reserved.number}/metrics") as reply:
            return reply.read().decode()
        return ""

    def metric(self, name, label=""):
        """The sum of its series that have this text among their labels."""
        series = re.findall(rf"^hotshelf_{self.subcommand}_{name}{{(.*)}} (\S+)$", self.page(), re.M)
        return sum(float(value) for labels, value in series if label in labels)

    def stop(self):
        self.process.terminate()
        assert self.wait() == 0, self.said()

    def finish(self):
        print(f"--- {self.output.name}\n{self.said()[-4000:]}")
        self.reserved.close()
        if self.process:
            self.thaw()
            self.stop()
        assert "Sanitizer" not in self.said() and "runtime error" not in self.said()
