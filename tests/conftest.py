"""The browser of the pages' tests: Chromium, or Firefox if TEST_BROWSER says so."""

import os
import shutil
import signal
from contextlib import ExitStack
from functools import cache

import pytest

# A shell's background job ignores Ctrl-C, and so would every process that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)

FIREFOX = os.environ.get("TEST_BROWSER") == "firefox"
CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def new_page():
    """Gives a blank page, in dark mode if asked."""
    from playwright.sync_api import expect, sync_playwright

    names = ("firefox-esr", "firefox") if FIREFOX else ("chromium", "chromium-browser")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        needed = FIREFOX or os.environ.get("CI")
        (pytest.fail if needed else pytest.skip)(f"{names[0]} is not on the PATH.")
    expect.set_options(timeout=90_000)

    @cache
    def browser(dark):
        if not FIREFOX:
            return driver.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)
        own = {"layout.css.prefers-color-scheme.content-override": 0 if dark else 1}
        own["network.dns.disabled"] = True
        return driver.firefox.launch(
            channel="moz-firefox", executable_path=path, firefox_user_prefs=own
        )

    def blank(dark=False):  # Only a preference at its start puts Firefox in dark mode.
        page = browser(dark and FIREFOX).new_page(
            viewport={"width": 1280, "height": 800}, color_scheme="dark" if dark else "light"
        )
        page.set_default_timeout(90_000)
        return page

    with sync_playwright() as driver:
        yield blank


@pytest.fixture
def visit(new_page):
    """Opens a page, which must then log no error and ask for nothing beyond its own address."""
    faults = []

    def go(url, dark=False):
        page, own = pages.enter_context(new_page(dark)), (url, "data:", "blob:")
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        # Chromium logs each failed request, which a live page must outlast.
        page.on("console", lambda m: "Failed to load" in m.text or faults.append(m.text))
        page.goto(url)
        return page

    with ExitStack() as pages:
        yield go
    assert not faults
