"""Real Chromium, on a real `nkdna serve`."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from nkdna_kg import KnowledgeBase
from tests.handmade import stock
from tests.server.running import serving

_OFFLINE = (
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
_PATIENCE_MS = 90_000


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if path is None:
        pytest.skip("needs Chromium")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_OFFLINE)


@pytest.fixture(scope="module")
def served(learned, tmp_path_factory):
    folder = shutil.copytree(learned.path, tmp_path_factory.mktemp("served") / "knowledge")
    return stock(KnowledgeBase(folder))


@pytest.fixture(scope="module")
def server(served):
    with serving(served, "--writable") as running:
        yield running


@pytest.fixture
def page(browser):
    """Fails its test for a script's error, a broken policy, or a request to another host."""
    faults = []

    def logged(message):
        # The browser also logs each refusal that a page goes on to show.
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def requested(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "file:")):
            faults.append(request.url)

    with browser.new_context() as context:
        context.set_default_timeout(_PATIENCE_MS)
        opened = context.new_page()
        opened.on("pageerror", faults.append)
        opened.on("console", logged)
        opened.on("request", requested)
        yield opened
    assert faults == []


@pytest.fixture
def visit(page, server):
    """Go to a page of the workbench, with the token."""
    page.goto(f"{server.base}/#token={server.token}")
    expect(page.get_by_text("Editing is on")).to_be_visible()
    return lambda path: page.goto(f"{server.base}/#/{path}")
