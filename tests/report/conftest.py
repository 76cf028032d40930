"""Opens pages in headless Chromium, from a loopback server that notes every request."""

import html
import http.server
import json
import os
import re
import shutil
import subprocess
import threading

import pytest

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *["--no-sandbox"] * (os.geteuid() == 0),
)
# The report runs no script, so this page holds it in frames and looks at them from outside.
OBSERVER = """<!doctype html><link rel="icon" href="data:,"><pre></pre>
<iframe name="light" src="/report" style="color-scheme: light; width: 1100px"></iframe>
<iframe name="dark" src="/report" style="color-scheme: dark; width: 1100px"></iframe>
<iframe name="phone" src="/report" style="width: 380px"></iframe>
<script>onload = () => {
  const look = frame => ({
    title: frame.document.title,
    overflow: frame.document.documentElement.scrollWidth - frame.innerWidth,
    elements: [...frame.document.querySelectorAll("body, body *")].map(element => ({
      name: [element.localName, ...element.classList].join("."),
      text: element.textContent,
      box: element.getBoundingClientRect(),
      background: frame.getComputedStyle(element).backgroundColor,
    })),
  });
  const views = ["light", "dark", "phone"].map(name => [name, look(frames[name])]);
  document.querySelector("pre").textContent = JSON.stringify(Object.fromEntries(views));
}</script>"""


@pytest.fixture(scope="session")
def browse(tmp_path_factory):
    """Takes a page, and returns how it is laid out in each frame, and what it asked for."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        missing = pytest.fail if os.environ.get("SESSIONCHECK_NO_SKIPS") else pytest.skip
        missing("chromium is not installed")

    def visit(page):
        requests = set()

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                requests.add(self.path)
                self.send_response(200)
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                self.wfile.write((page if self.path == "/report" else OBSERVER).encode())

            def log_message(self, *ignored):
                pass

        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            profile = f"--user-data-dir={tmp_path_factory.mktemp('profile')}"
            url = f"http://127.0.0.1:{server.server_port}/"
            try:
                dumped = subprocess.run(
                    [chromium, *FLAGS, profile, "--dump-dom", url],
                    capture_output=True,
                    encoding="utf-8",
                    check=True,
                    timeout=120,
                ).stdout
            finally:
                server.shutdown()
        views = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dumped, re.S)[1]))
        return views | {"requests": requests}

    return visit
