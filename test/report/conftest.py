import os
import shutil

import pytest

NO_TRAFFIC = ['--disable-gpu', '--disable-quic', '--disable-background-networking']


@pytest.fixture(scope='module')
def browser():
    if not (chromium := shutil.which('chromium') or shutil.which('chromium-browser')):
        pytest.skip('no chromium is on PATH')
    playwright = pytest.importorskip('playwright.sync_api')
    # ROS's own libraries must not stand in for the system's.
    environment = {name: value for name, value in os.environ.items() if name != 'LD_LIBRARY_PATH'}
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=NO_TRAFFIC, env=environment)


@pytest.fixture
def opened(browser):
    """Opens a page offline. The test fails if it complains, or asks for anything else."""
    contexts, complaints, requests, files = [], [], [], []

    def open_page(path, **device):
        device = {'viewport': {'width': 1280, 'height': 800}, **device}
        contexts.append(context := browser.new_context(offline=True, **device))
        page = context.new_page()
        page.on('console', lambda said: said.type == 'error' and complaints.append(said.text))
        page.on('pageerror', lambda error: complaints.append(str(error)))
        page.on('request', lambda request: requests.append(request.url))
        files.append(path.as_uri())
        page.goto(files[-1], timeout=120_000)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert (complaints, requests) == ([], files)
