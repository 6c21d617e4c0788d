"""Headless Chromium, from PATH."""

import shutil
from contextlib import contextmanager


@contextmanager
def chromium_page(width=1280, **options):
    """Yields a page, and a list that grows with the URL of each request that it makes."""
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    assert program, "chromium is not on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        page.set_default_timeout(60_000)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        yield page, requests
        browser.close()
