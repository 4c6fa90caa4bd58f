"""Running `knowlctl view` and a real browser, for the viewer's tests and its benchmark."""

import http.client
import json
import shutil
import signal
import subprocess
from contextlib import closing, contextmanager
from urllib.parse import parse_qs, urlsplit

from tests.harness import BIN

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Served:
    def __init__(self, process):
        self.process = process
        self.url = json.loads(process.stdout.readline())["url"]
        self.port = urlsplit(self.url).port
        [self.token] = parse_qs(urlsplit(self.url).query)["token"]

    def fetch(self, path, body=None, **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def call(self, operation, /, **arguments):
        response = self.fetch(f"/api/{operation}?token={self.token}", json.dumps(arguments))
        assert response.status == 200, response.text
        return json.loads(response.text)["result"]

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait()


@contextmanager
def serving(folder, *arguments, env=None):
    command = [BIN / "knowlctl", *(arguments or ("view", "--no-open")), "--json"]
    environment = folder.machine.env | (env or {})
    with subprocess.Popen(command, cwd=folder.path, env=environment, stdout=subprocess.PIPE) as process:
        try:
            yield Served(process)
        finally:
            process.terminate()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser
