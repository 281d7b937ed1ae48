"""The dashboard over the rows, reports and analyses that the release stored."""

import html
import re
from urllib.parse import urlsplit

import pytest

from tests.released.installation import EXPECTED

pytestmark = pytest.mark.xdist_group("released")

CLIENT_URL = "/clients/garden/"
LINK_PATTERN = re.compile(rf'(?:href|hx-get)="({CLIENT_URL}[^"#]*)')
# The pages in these sections share one format. Each job, import, study and model version has its own stored JSON.
REPEATED_ID_PATTERN = re.compile(r"(customers|products|personal-data|personas)/\d+")


def crawl_pages(http_client):
    """Follow the links from `CLIENT_URL`, assert that each opens, and return the response bodies by path."""
    pending_urls, bodies = [CLIENT_URL], {}
    while pending_urls:
        url = pending_urls.pop()
        path = REPEATED_ID_PATTERN.sub(r"\1/ID", urlsplit(url).path).removeprefix(CLIENT_URL)
        if path not in bodies:
            response = http_client.get(url, follow=True)
            assert response.status_code == 200, url
            bodies[path] = response.getvalue().decode(errors="replace")
            pending_urls += map(html.unescape, LINK_PATTERN.findall(bodies[path]))
    return bodies


def test_every_linked_page_opens(upgraded_installation):
    garden = EXPECTED["garden"]
    bodies = crawl_pages(upgraded_installation.log_in("admin"))
    assert bodies.keys() >= {
        *(f"jobs/{job['number']}/" for job in garden["responses"]["jobs"]["items"]),
        *(f"research/{study}/" for study in (1, 2, 3, 4)),
        *("imports/1/", "imports/2/", "imports/3/", f"imports/uploads/{garden['upload']}/"),
        *("customers/ID/", "products/ID/", "models/3/", "research/parameters/", "results/experiments/1/"),
        *("insights/summary/", "insights/compactness/", "insights/connectivity/"),
    }
    assert garden["responses"]["customers?customer=c004"]["persona"] in bodies["insights/"]
    assert 'value="72" selected' in bodies["models/"]
