"""Crawls the demo shop's dashboard, and checks one page for each URL pattern."""

import re
from urllib.parse import urlsplit

from axe_playwright_python.sync_playwright import Axe

LIST_LINKS_SCRIPT = (
    "[...document.querySelectorAll('a[href^=\"/\"]:not([download])')].map(link => link.getAttribute('href'))"
)
EXCLUDED_URL = re.compile(r"/(admin|api)/|/clients/(?!demo/).")


def test_every_page_is_accessible_fits_a_phone_screen_and_logs_no_error(page):
    pending_urls, visited_patterns, failures = ["/clients/demo/"], set(), []
    page.set_viewport_size({"width": 390, "height": 800})
    while pending_urls:
        url = pending_urls.pop()
        url_pattern = re.sub(r"\d+", "0", urlsplit(url).path)
        if url_pattern in visited_patterns or EXCLUDED_URL.match(url):
            continue
        visited_patterns.add(url_pattern)
        response = page.request.get(url)
        assert response.ok, url
        if "text/html" not in response.headers["content-type"]:
            continue
        page.emulate_media(color_scheme="dark" if len(visited_patterns) % 2 else "light")
        page.goto(url)
        pending_urls += page.evaluate(LIST_LINKS_SCRIPT)
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            failures.append((url, "wider than the screen"))
        violations = Axe().run(page).response["violations"]
        failures += [
            (url, violation["id"], violation["nodes"][0]["html"])
            for violation in violations
            if violation["impact"] in ("serious", "critical")
        ]
    assert len(visited_patterns) > 20
    assert failures == []
