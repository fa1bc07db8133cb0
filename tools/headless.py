"""Drives headless Chromium through its DevTools protocol, on a pair of pipes."""

import base64
import json
import os
import select
import subprocess
from pathlib import Path
from typing import Any

_PATIENCE_SECONDS = 120
_KEY_CODES = {"Tab": 9, "Enter": 13, "End": 35, "Home": 36, "ArrowRight": 39}
_FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--hide-scrollbars",
    "--disable-lcd-text",
    # The browser's own services are of no use here, and must reach nothing.
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Browser:
    """One tab. `faults` gathers its errors, its dialogs and what it requests."""

    def __init__(self, folder: Path) -> None:
        self.faults: list[str] = []
        self._url = ""
        self._calls = 0
        self._loaded = False
        self._session: dict[str, str] = {}
        self._pending = b""
        # Chromium cannot sandbox itself as root, as in a container.
        flags = [*_FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        flags.append(f"--user-data-dir={folder}")
        no_bus = {
            f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SESSION", "SYSTEM")
        }
        # It reads descriptor 3 and writes 4.
        script = 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        self._process = subprocess.Popen(
            ["sh", "-c", script, "sh", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | no_bus,
        )
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        self._session = {}
        self._send("Browser.close", {})
        self._process.communicate(timeout=_PATIENCE_SECONDS)

    def call(self, method: str, **params: object) -> dict[str, Any]:
        number = self._send(method, params)
        while (message := self._receive()).get("id") != number:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return dict(message["result"])

    def open(self, page: Path, width: int = 1280, scheme: str = "light") -> None:
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=900,
            deviceScaleFactor=1,
            mobile=False,
        )
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[feature])
        self._url, self._loaded = page.resolve().as_uri(), False
        self.call("Page.navigate", url=self._url)
        while not self._loaded:
            self._receive()

    def run(self, expression: str) -> Any:  # noqa: ANN401
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['result'].get('description')}")
        return reply["result"].get("value")

    def press(self, key: str) -> None:
        text = {"text": "\r"} if key == "Enter" else {}
        code = {"key": key, "windowsVirtualKeyCode": _KEY_CODES[key]}
        self.call("Input.dispatchKeyEvent", type="keyDown", **code, **text)
        self.call("Input.dispatchKeyEvent", type="keyUp", **code)

    def screenshot(self, path: Path, height: int) -> None:
        """Of the top of the page, up to `height`."""
        width, whole = self.run("[innerWidth, document.documentElement.offsetHeight]")
        height = min(height, whole)
        clip = {"x": 0, "y": 0, "width": width, "height": height, "scale": 1}
        reply = self.call(
            "Page.captureScreenshot", clip=clip, captureBeyondViewport=True
        )
        path.write_bytes(base64.b64decode(reply["data"]))

    def _send(self, method: str, params: dict[str, object]) -> int:
        assert self._process.stdin
        self._calls += 1
        message = {"id": self._calls, "method": method, "params": params}
        self._process.stdin.write(json.dumps(message | self._session).encode() + b"\0")
        self._process.stdin.flush()
        return self._calls

    def _receive(self) -> dict[str, Any]:
        assert self._process.stdout
        pipe = self._process.stdout.fileno()
        while b"\0" not in self._pending:
            ready = select.select([pipe], [], [], _PATIENCE_SECONDS)[0]
            if not ready or not (more := os.read(pipe, 1 << 20)):
                raise RuntimeError("chromium is missing, has ended or does not answer")
            self._pending += more
        text, self._pending = self._pending.split(b"\0", 1)
        message: dict[str, Any] = json.loads(text)
        event, params = message.get("method"), message.get("params", {})
        if event == "Page.loadEventFired":
            self._loaded = True
        elif event == "Network.requestWillBeSent":
            if (url := params["request"]["url"]) not in (self._url, "data:,"):
                self.faults.append(f"requested {url}")
        elif event == "Page.javascriptDialogOpening":
            self.faults.append(f"opened a dialog: {params['message']}")
            self._send("Page.handleJavaScriptDialog", {"accept": False})
        elif event in (
            "Log.entryAdded",
            "Runtime.consoleAPICalled",
            "Runtime.exceptionThrown",
        ):
            self.faults.append(f"{event}: {json.dumps(params)[:600]}")
        return message
