"""A built site, served under a sub-path, and a browser that notes whatever goes wrong on it."""

import contextlib
import functools
import http.server
import os
import shutil
import subprocess
import sys
import threading

from tests.commands import ROOT

AXE = ROOT / "build/axe/node_modules/axe-core/axe.min.js"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


def build(folder, builder="mkdocs", python=sys.executable):
    variables = os.environ | {"NO_MKDOCS_2_WARNING": "1"}
    done = subprocess.run([python, "-m", builder, "build", "--strict"], cwd=folder, capture_output=True, env=variables)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


class _Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def served(folder):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/site/"
        server.shutdown()


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def watched_page(browser, address, troubles, **options):
    """A request for anything outside the site is noted, and never sent."""
    page = browser.new_context(base_url=address, **options).new_page()
    page.set_default_timeout(15_000)
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(str(error)))
    page.on("dialog", lambda dialog: (troubles.append("a script ran"), dialog.dismiss()))
    page.route(
        lambda url: not url.startswith(address), lambda route: (troubles.append(route.request.url), route.abort())
    )
    return page
