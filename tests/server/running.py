"""A real `nkdna serve` process on a free port of this machine."""

import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

_NUMBERS = " ".join(map(str, range(1000)))
FOUR_THOUSANDS = " ".join(f"VALUES ?{name} {{ {_NUMBERS} }}" for name in "abcd")
ENDLESS = f"SELECT (SUM(?a * ?b * ?c * ?d) AS ?n) {{ {FOUR_THOUSANDS} }}"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


class Reply(NamedTuple):
    status: int
    text: str
    headers: http.client.HTTPMessage


class Server:
    """`token` is the one that the server made, and `log` the file of its request log."""

    def __init__(self, kb, process, log):
        self.kb, self.process, self.log = kb, process, log
        link = process.stdout.readline()
        assert link, process.stderr.read()
        next(line for line in process.stderr if line.startswith("Serving"))
        self.port = int(re.search(r":(\d+)/", link)[1])
        self.token = link.strip().partition("#token=")[2] or None
        self.base = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.base}/sparql"

    @property
    def bearer(self):
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    def request(self, method, target, body=None, headers=None):
        body = body.encode() if isinstance(body, str) else body
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method, target, body, headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.read().decode(), response.headers)

    def get(self, query, headers=None, **fields):
        target = "/sparql?" + urlencode({"query": query} | fields, doseq=True)
        return self.request("GET", target, None, headers)

    def column(self, query, **fields):
        status, body, _ = self.get(query, {"Accept": "text/csv"}, **fields)
        assert status == 200, body
        return body.split()[1:]

    def update(self, update, **fields):
        return self.request(
            "POST", "/sparql", urlencode({"update": update} | fields), FORM | self.bearer
        )

    def post(self, target, body):
        headers = {"Content-Type": "application/json"} | self.bearer
        status, text, _ = self.request("POST", target, json.dumps(body), headers)
        return status, json.loads(text)


@contextmanager
def serving(kb, *options, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.endswith("_TOKEN")}
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "requests.log")
        command = [sys.executable, "-m", "nkdna_kg", "--kb", kb.path, "serve", "--port", "0"]
        process = subprocess.Popen(
            [*command, "--log", log, *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            env=inherited | environment,
        )
        with process:
            try:
                yield Server(kb, process, log)
            finally:
                process.kill()
