"""Save the first screen of reports/index.html as docs/leaderboard.png. Needs playwright and Chromium."""

import shutil
from pathlib import Path

import click
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parent.parent


@click.command()
def main() -> None:
    """Take the README's picture, cut off below the last table row that fits on the screen."""
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        raise click.ClickException("Neither chromium nor google-chrome is on the PATH. Install one.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1280, "height": 900}, device_scale_factor=1.5)
        page.goto((ROOT / "reports/index.html").as_uri())
        rows = page.eval_on_selector_all(
            "#leaderboard tr", "rows => rows.map(r => r.getBoundingClientRect().bottom)"
        )
        last_whole_row = max(bottom for bottom in rows if bottom <= 900)
        page.screenshot(
            path=ROOT / "docs/leaderboard.png", clip={"x": 0, "y": 0, "width": 1280, "height": last_whole_row}
        )


if __name__ == "__main__":
    main()
