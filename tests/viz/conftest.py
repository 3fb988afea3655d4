import shutil

import pytest

import mcmine as mm

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="session")
def study_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "study.nc"
    config = {"agents": ["safest", "random"], "boards": "beginner", "games": 4}
    mm.run_study(config, path, workers=1, progress=False)
    return path


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip(f"no Chromium on PATH (looked for {', '.join(BROWSERS)})")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=45_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def tab(browser, tmp_path):
    """A tab that leaves a screenshot in the test's folder."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.set_default_timeout(240_000)  # the first advice may have to compile
    yield page
    page.screenshot(path=tmp_path / "last.png")
    page.close()
