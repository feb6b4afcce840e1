"""Chromium and Firefox behind the same few commands, and a report that is open in one of them."""

import csv
import json
import os
import re
import shutil
import subprocess
import time
from base64 import b64decode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import Thread

import pytest
import websocket
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}


class Chromium:
    def __init__(self, driver):
        self.driver, self.open = driver, driver.get

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def pdf(self):
        return b64decode(self.driver.execute_cdp_cmd("Page.printToPDF", {})["data"])

    def errors(self):
        return [entry["message"][-300:] for entry in self.driver.get_log("browser")]


class Firefox:
    """It speaks WebDriver BiDi on a port of its own, so it needs no driver."""

    def __init__(self, connection):
        self._connection, self._ids, self._errors = connection, count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self._connection.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while True:
            message = json.loads(self._connection.recv())
            if message["type"] != "event":
                assert message["type"] == "success", message
                return message["result"]
            if message["params"]["level"] == "error":
                self._errors.append(message["params"]["text"])

    def open(self, address):
        self.send("browsingContext.navigate", context=self.context, url=address, wait="complete")

    def run(self, script, *arguments):
        call = f"(async function () {{ {script} }})(...{json.dumps(arguments)}).then((v) => JSON.stringify(v ?? null))"
        target = {"context": self.context}
        answer = self.send("script.evaluate", expression=call, target=target, awaitPromise=True, userActivation=True)
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    def resize(self, width, height):
        self.send("browsingContext.setViewport", context=self.context, viewport={"width": width, "height": height})

    def pdf(self):
        return b64decode(self.send("browsingContext.print", context=self.context)["data"])

    def errors(self):
        errors, self._errors = self._errors, []
        return errors


class _EmptyPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!DOCTYPE html><p>Host")

    def log_message(self, *_):
        pass


@contextmanager
def empty_site():
    """Serve an empty page on the loopback, in which a frame has an origin."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _EmptyPage) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


@contextmanager
def chromium(folder):
    driver = shutil.which("chromedriver") or pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in CHROMIUM_FLAGS.split() + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options=options, service=Service(executable_path=driver)) as browser:
        browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})
        yield Chromium(browser)


@contextmanager
def firefox(folder):
    program = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("Firefox is not installed")
    profile = folder / "profile"
    profile.mkdir()
    preferences = FIREFOX_PREFERENCES | {"browser.download.dir": str(folder)}
    (profile / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in preferences.items()))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    log = profile / "log.txt"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            address = wait(lambda: re.search(r"ws://127\.0\.0\.1:\d+", log.read_text()))[0]
            connection = websocket.create_connection(f"{address}/session", timeout=120, suppress_origin=True)
            yield Firefox(connection)
            connection.close()
        finally:
            process.terminate()


def wait(condition):
    deadline = time.monotonic() + 30
    while True:
        found = condition()
        if found:
            return found
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(0.02)


class Page:
    def __init__(self, browser, path, downloads):
        self.browser, self.run, self.downloads = browser, browser.run, downloads
        browser.open("about:blank")
        browser.resize(1366, 768)
        browser.open(path.as_uri())
        self.find("[data-ready]")

    def find(self, selector):
        wait(lambda: self.run("return !!document.querySelector(arguments[0])", selector))

    def each(self, selector, expression):
        """An expression in ``e``, for each element that is selected."""
        return self.run(f"return [...document.querySelectorAll(arguments[0])].map((e) => {expression})", selector)

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def click(self, selector, text=""):
        self.find(selector)
        script = (
            "[...document.querySelectorAll(arguments[0])].find((e) => e.textContent.startsWith(arguments[1])).click()"
        )
        self.run(script, selector, text)

    def enter(self, selector, value):
        """Type into a field, or choose from a menu."""
        self.each(
            selector, f"(e.value = {json.dumps(value)}, e.dispatchEvent(new Event(e.options ? 'change' : 'input')))"
        )

    def press(self, key):
        self.run("search.dispatchEvent(new KeyboardEvent('keydown', {key: arguments[0], bubbles: true}))", key)

    def rows(self, table):
        """The rows on the screen of the first such table, each by its columns' titles."""
        self.find(f"{table}.live")
        cells = "[...row.cells].map((td) => [td.dataset.title, td.textContent])"
        rows = self.each(f"{table}.live", f"[...e.querySelector('tbody').rows].map((row) => {cells})")[0]
        return [dict(row) for row in rows]

    def answer(self):
        return self.each("#answer", "e.innerText")[0]

    def search(self, text):
        self.run("search.value = arguments[0]", text)
        self.press("Enter")
        return self.answer()

    def download(self, button):
        self.click(button)
        file = wait(lambda: next((f for f in self.downloads.glob("*.???") if f.stat().st_size), None))
        wait(lambda: not list(self.downloads.glob("*.part")))
        content = file.read_bytes()
        file.unlink()
        return file.name, content

    def exported(self, table):
        return list(csv.DictReader(self.download(f"{table} .download")[1].decode("utf-8-sig").splitlines()))
