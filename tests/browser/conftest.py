import pytest
from playwright.sync_api import expect

from harness.browser import chromium, visitor

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser, server):
    """Opens pages. The test fails if one logs an error (but for expected statuses) or calls another site."""
    contexts, complaints = [], []

    def open_page(path, statuses=(), at=server, **options):
        contexts.append(visitor(browser, at, **options))
        page = contexts[-1].new_page()

        def hear(message):
            if message.type in ("error", "warning") and not any(str(s) in message.text for s in statuses):
                complaints.append(message.text)

        page.on("console", hear)
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("request", lambda r: r.url.startswith((f"{at.url}/", "data:")) or complaints.append(r.url))
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not complaints
