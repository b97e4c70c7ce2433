"""Drives the page of `lanewise explain --html` in Chromium. It needs the playwright package, so CI does not run it.

    python tests/browser/explain_page.py build/bin/lanewise FOLDER

The page and its screenshots are left in FOLDER.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKUP = "</code></script><img src=x> &lt; <!--"
LAST_KERNEL = f"""
# {MARKUP} café
kernel roots(size n, in x: f32[n], in ids: i64[n], out y: f32[n]) {{
  for i < n {{
    check x[i] >= 0.0, "{MARKUP}"
    root = sqrt(x[i])
    y[i] = root / x[ids[i]]
  }}
}}
"""


def rows(page, pane, kind="div", text=None):
    return page.locator(f"article:visible .{pane} .rows > {kind}", has_text=text)


def check_overview(page):
    """Of softmax, before anything is pointed at."""
    expect(rows(page, "cpp", ".linked", "for (")).to_be_in_viewport()
    loops = page.locator("article:visible .hot button")
    expect(rows(page, "cpp", ".linked")).to_have_attribute("data-cpp", loops.first.get_attribute("data-cpp"))
    expect(rows(page, "assembly", text=loops.first.get_attribute("data-label") + ":")).to_be_in_viewport()
    expect(page.locator("article:visible .schedule")).to_contain_text("vectorize j")
    expect(page.locator("article:visible .roofline circle")).to_be_in_viewport()
    loops.last.click()
    expect(rows(page, "cpp", ".linked")).to_have_attribute("data-cpp", loops.last.get_attribute("data-cpp"))


def check_pointing(page):
    rows(page, "source", text="sqrt(").hover()
    expect(rows(page, "cpp", ".linked", "sqrt(").first).to_be_in_viewport()
    expect(rows(page, "assembly", ".linked", "vsqrtps").first).to_be_attached()
    expect(rows(page, "assembly", ".linked", "vdivps")).to_have_count(0)
    assert page.locator("article:visible .assembly .scroller").evaluate("pane => pane.scrollTop") > 0

    rows(page, "assembly", text="vdivps").last.hover()
    expect(rows(page, "source", ".linked")).to_contain_text("y[i] = root")
    expect(rows(page, "cpp", ".linked")).to_contain_text(" / ")
    expect(rows(page, "cpp", ".linked")).to_be_in_viewport()


def check_pinning(page):
    rows(page, "cpp", text="sqrt(").first.click()
    expect(rows(page, "assembly", ".linked", "vsqrtps").first).to_be_in_viewport()
    rows(page, "source", text="for i").hover()
    expect(rows(page, "source", ".linked")).to_contain_text("sqrt(")
    page.keyboard.press("Escape")
    expect(page.locator("article:visible :is(.linked, .related, .pinned)")).to_have_count(0)


def check_keyboard(page):
    for key in ["ArrowLeft", "Home", *["ArrowDown"] * 4]:
        page.keyboard.press(key)
    expect(rows(page, "source", ".pinned")).to_contain_text("sqrt(")
    for pane in ("cpp", "assembly"):
        page.keyboard.press("ArrowRight")
        expect(rows(page, pane, ".pinned.linked")).to_be_in_viewport()
    before = rows(page, "assembly", ".pinned").get_attribute("id")
    page.keyboard.press("n")
    expect(rows(page, "assembly", ".pinned.linked")).not_to_have_id(before)
    expect(rows(page, "assembly", ".pinned")).to_be_in_viewport()


def check_text_stays_text(page, file_name):
    expect(page.locator("img")).to_have_count(0)
    expect(rows(page, "source").first).to_have_text(f"# {MARKUP} café")
    expect(page.locator(".note.check", has_text=MARKUP)).to_be_visible()
    expect(page.locator("article:visible .source h2")).to_contain_text(file_name)


def main(program, folder):
    source = folder / '"><img src=x>.loop'
    source.write_text((EXAMPLES / "softmax.loop").read_text() + LAST_KERNEL)
    html = folder / "explain.html"
    subprocess.run([program, "explain", source, "--html", "--target", "avx2", "-o", html], check=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1500, "height": 850}, offline=True)
        complaints = []
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda message: complaints.append(message))
        page.on("request", lambda request: request.url == html.as_uri() or complaints.append(request))
        page.goto(html.as_uri())
        page.screenshot(path=folder / "light.png")
        check_overview(page)
        page.uncheck("#overview")
        expect(page.locator("aside:visible")).to_have_count(0)

        page.select_option("#kernel", "roots")
        check_text_stays_text(page, source.name)
        check_pointing(page)
        check_pinning(page)
        check_keyboard(page)
        page.check("#overview")
        page.emulate_media(color_scheme="dark")
        page.screenshot(path=folder / "dark.png")
        page.select_option("#theme", "light")
        expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
        page.set_viewport_size({"width": 600, "height": 900})
        page.screenshot(path=folder / "narrow.png")
        page.uncheck("#remarks")
        expect(page.locator(".note:visible")).to_have_count(0)
        assert not complaints, complaints
    print("The page works.")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve())
