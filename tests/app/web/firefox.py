"""Drives Debian's Firefox by WebDriver BiDi. Playwright needs commands that only newer builds have."""

import contextlib
import itertools
import json
import re
import subprocess
import time

from websockets.sync.client import connect

PATIENCE = 120  # seconds; a cold server compiles first
# Only the page's own server is to be reached, so all else goes to a proxy that is not there.
PREFERENCES = {"ui.prefersReducedMotion": 1, "network.proxy.type": 1, "network.proxy.failover_direct": False}
PREFERENCES |= {
    "network.proxy.socks": "127.0.0.1",
    "network.proxy.socks_port": 9,
    "network.proxy.socks5_remote_dns": True,
}


@contextlib.contextmanager
def running(program, profile):
    """Gives a function that sends one command, and returns its result."""
    (profile / "user.js").write_text("".join(f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in PREFERENCES.items()))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    log = profile / "log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as browser:
        try:
            address = until(lambda: re.search(r"ws://\S+(?=\n)", log.read_text()))[0]
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                numbers = itertools.count(1)

                def send(method, **params):
                    socket.send(json.dumps({"id": next(numbers), "method": method, "params": params}))
                    answer = json.loads(socket.recv(PATIENCE))
                    assert answer["type"] == "success", answer
                    return answer["result"]

                send("session.new", capabilities={})
                yield send
        finally:
            browser.terminate()


def until(find):
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline, "it never came"
        time.sleep(0.05)
    return found


class Tab:
    def __init__(self, send, user, address, width):
        self.send, self.address = send, address
        self.context = send("browsingContext.create", type="window", userContext=user)["context"]
        self.do("browsingContext.setViewport", viewport={"width": width, "height": 740})
        self.open()

    def do(self, method, **params):
        return self.send(method, context=self.context, **params)

    def open(self):
        self.do("browsingContext.navigate", url=self.address, wait="complete")
        self.find("main[data-ply]")

    def evaluate(self, expression):
        answer = self.send(
            "script.evaluate", expression=expression, target={"context": self.context}, awaitPromise=True
        )
        assert answer["type"] == "success", answer
        return answer["result"]

    def value(self, expression):
        return json.loads(self.evaluate(f"JSON.stringify({expression})")["value"])

    def find(self, selector):
        """It waits for the element."""
        node = until(lambda: self.evaluate(f"document.querySelector({json.dumps(selector)})").get("sharedId"))
        return {"sharedId": node}

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map((each) => each.textContent)")

    def wait_for_text(self, selector, text):
        until(lambda: any(text in each for each in self.texts(selector)))

    def wait_for_ply(self, ply):
        self.find(f"main[data-ply='{ply}'][aria-busy=false]")

    def click(self, selector):
        selector += ":not(:disabled, [hidden], [hidden] *)"
        origin = {"type": "element", "element": self.find(selector)}
        self.evaluate(f"document.querySelector({json.dumps(selector)}).scrollIntoView({{ block: 'center' }})")
        steps = [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}]
        steps += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self.do("input.performActions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])

    def press(self, key):
        steps = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        self.do("input.performActions", actions=[{"type": "key", "id": "keys", "actions": steps}])

    def load(self, file):
        self.do("input.setFiles", element=self.find("#file"), files=[str(file)])
