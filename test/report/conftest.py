import os
import shutil

import pytest

NO_TRAFFIC = ['--disable-gpu', '--disable-quic', '--disable-background-networking']
# What reaches past the right of the page, or a text past the right of its plot.
CUT_OFF = """selector => [...document.querySelectorAll(selector)].filter(one => {
    const around = one.parentElement.closest('.plot, body').getBoundingClientRect();
    return one.checkVisibility() && one.getBoundingClientRect().right > around.right + 1;
}).map(one => one.textContent.slice(0, 60))"""
# Of each text against the nearest background behind it.
CONTRASTS = """() => {
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).reduce(
        (sum, part, at) => sum + [0.2126, 0.7152, 0.0722][at] * (part / 255) ** 2.2, 0.05);
    const behind = one => {
        const colour = getComputedStyle(one).backgroundColor;
        return colour === 'rgba(0, 0, 0, 0)' ? behind(one.parentElement) : colour;
    };
    const texts = [...document.querySelectorAll('p, a, td, th, .level, svg text')];
    const ratios = texts.filter(one => !one.closest('#js-plotly-tester')).map(one => {
        const style = getComputedStyle(one);
        const ratio = light(one.matches('text') ? style.fill : style.color) / light(behind(one));
        return Math.max(ratio, 1 / ratio);
    });
    return [light(behind(document.body)), Math.min(...ratios)];
}"""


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


def _assert_fits(page):
    """The page is open on a dark phone, and is printed from there."""
    assert page.evaluate(CUT_OFF, 'p, .level, table:not(.matrix) td, .xtitle, .sketch') == []
    assert page.evaluate('document.documentElement.scrollWidth') <= 390
    background, contrast = page.evaluate(CONTRASTS)
    assert (background < 0.1, contrast > 4.5) == (True, True)

    page.evaluate('dispatchEvent(new Event("beforeprint"))')
    page.emulate_media(media='print')
    assert page.evaluate('document.body.clientWidth') == 690
    assert page.evaluate(CUT_OFF, 'td, th, .plot, .main-svg, .xtitle') == []
    assert page.locator('.plot > script, details:not([open], .screen-only)').count() == 0
    widths = '.js-plotly-plot', 'all => all.map(x => x.clientWidth - x._fullLayout.width)'
    assert not any(page.eval_on_selector_all(*widths))
    background, contrast = page.evaluate(CONTRASTS)
    assert (background > 1, contrast > 4.5) == (True, True)
    page.emulate_media(media='screen')
    page.evaluate('dispatchEvent(new Event("afterprint"))')
    assert page.locator('details[open]').count() == 0
    assert not any(page.eval_on_selector_all(widths[0] + ':visible', widths[1]))


@pytest.fixture
def assert_fits():
    return _assert_fits
