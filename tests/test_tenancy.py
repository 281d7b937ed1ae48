"""Tenant isolation and role checks. The tests request every URL pattern, so new views are covered automatically."""

import re

import pytest
from django.apps import apps
from django.urls import URLResolver, get_resolver

from comordo.clients import accounts
from comordo.clients.models import ClientOwned, Role
from comordo.jobs.foreground import run_in_foreground
from comordo.results import rollup
from comordo.results.experiments import lifecycle
from comordo.serving.placements import PlacementSettings
from comordo.shop.ingestion.api_writes import write_events, write_products
from comordo.workflows import analysis, imports
from tests.support import shops

CANARY = "zyzzyva"
PUBLIC_PATH_PATTERN = r"/(accounts/(login|reset|join)|admin/login|healthz|readyz|metrics|api/(v1/schema|v1/docs|docs))"


def iter_routes(patterns=None, prefix="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if not isinstance(pattern, URLResolver):
            yield prefix + str(pattern.pattern)
        elif pattern.app_name != "admin":
            yield from iter_routes(pattern.url_patterns, prefix + str(pattern.pattern))


def build_path(route, slug, pk=1):
    route = re.sub(r"<int:\w+>", str(pk), route.replace("<slug:slug>", slug))
    return re.sub(r"<[^>]+>", "products", route)


def get_client_rows(shop):
    client_models = [model for model in apps.get_models() if issubclass(model, ClientOwned)]
    return {model: list(model._base_manager.filter(client=shop).order_by("pk").values()) for model in client_models}


def get_lowercase_body(response):
    return response.getvalue().decode(errors="replace").lower()


CLIENT_ROUTES = [route for route in iter_routes() if "<slug:slug>" in route]


@pytest.fixture
def populated_shop(shop, other_shop, owner, tmp_path):
    """Return a shop with rows of every kind, whose texts contain CANARY. `other_shop` uses the same external ids."""
    orders_path = tmp_path / f"{CANARY}.csv"
    orders_path.write_text(f"customer_id,product_id\n{CANARY},tea-0\n")
    run_in_foreground(imports.create_import_job(shops.seed_shop(shop), [orders_path]))
    write_products(
        shop,
        [{"product_id": product["product_id"], "name": CANARY, "brand": CANARY} for product in shops.build_catalogue()],
    )
    shops.train_model(shop, "popular")
    run_in_foreground(analysis.create_analysis_job(shop, routine=True))
    lifecycle.start_experiment(shop, PlacementSettings(name="for-you", kind="popular"), CANARY)
    accounts.create_invitation(shop, CANARY, Role.VIEWER, owner)
    rollup.roll_up_results(shop)
    write_events(other_shop, [shops.build_purchase("c0", "tea-0")])
    return shop


def test_anonymous_user_is_denied_on_all_non_public_routes(populated_shop, client):
    for path in [build_path(route, "north") for route in iter_routes()] + ["/admin/"]:
        if not re.match(PUBLIC_PATH_PATTERN, path):
            for response in (client.get(path), client.post(path)):
                assert response.status_code in (401, 403, 404, 405) or "/login/" in response.url, path


def test_member_of_another_client_can_neither_read_nor_write(populated_shop, outsider, client):
    client.force_login(outsider)
    rows_before = get_client_rows(populated_shop)
    pks = {row["id"] for rows in rows_before.values() for row in rows[:1] + rows[-1:]}
    assert len(CLIENT_ROUTES) > 40
    for route in CLIENT_ROUTES:
        assert {method(build_path(route, "north")).status_code for method in (client.get, client.post)} == {404}, route
    # Request the first shop's primary keys under the outsider's own slug. Routes that end the membership come last.
    for route in sorted(iter_routes(), key=lambda route: "remove" in route or "leave" in route):
        for path in {build_path(route, "south", pk) for pk in pks} - {"/accounts/logout/"}:
            for method in (client.get, client.post) if "<int:" in route else (client.get,):
                assert CANARY not in get_lowercase_body(method(path, {"q": "", "id": "tea-0"})), path
    assert get_client_rows(populated_shop) == rows_before


def test_viewer_can_read_but_not_write(populated_shop, viewer, client):
    client.force_login(viewer)
    rows_before = get_client_rows(populated_shop)
    for route in CLIENT_ROUTES:
        path = build_path(route, "north")
        assert client.post(path).status_code == 403, path
        response = client.get(path)
        assert response.status_code < 500, path
        assert populated_shop.signing_secret not in get_lowercase_body(response), path
    assert get_client_rows(populated_shop) == rows_before
