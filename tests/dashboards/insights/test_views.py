"""The personas page and the data analysis tabs."""

import csv
import io

import pytest
from django.template.loader import render_to_string

from comordo.core.errors import ApplicationError
from comordo.insights.models import get_current_analysis
from comordo.insights.persona_members import get_customer_persona, remove_persona_members
from comordo.jobs.foreground import run_in_foreground
from comordo.shop.ingestion.api_writes import write_events
from comordo.workflows import analysis
from dashboards.insights.charts import build_sales_chart
from tests.support.shops import build_orders, build_purchase, seed_shop

INSIGHTS_URL = "/clients/north/insights/"
FIGURE_COUNTS_BY_TAB = {"summary/": 5, "compactness/": 2, "connectivity/": 6}


@pytest.fixture
def analysed_shop(shop):
    run_in_foreground(analysis.create_analysis_job(seed_shop(shop), 2))
    return shop


def test_seeded_clusters_become_named_personas_with_downloadable_members(analysed_shop, client, editor):
    client.force_login(editor)
    cards = {card.persona.name: card for card in client.get(INSIGHTS_URL).context["cards"]}
    assert set(cards) == {"Tea shoppers", "Workshop shoppers"}
    tea = cards["Tea shoppers"]
    assert tea.customer_share == 0.5
    assert tea.revenue_share == pytest.approx(
        sum("tea" in event["product_id"] for event in build_orders()) / len(build_orders())
    )
    assert {distinctive.product.product_id[:3] for distinctive in tea.products} == {"tea"}

    customer = analysed_shop.customers.get(customer_id="c0")
    assert get_customer_persona(analysed_shop, customer) == tea.persona
    remove_persona_members(analysed_shop, [customer.pk])
    assert get_customer_persona(analysed_shop, customer) is None
    download = client.get(f"{INSIGHTS_URL}personas/{tea.persona.pk}/customers.csv")
    rows = csv.DictReader(io.StringIO(download.getvalue().decode("utf-8-sig")))
    assert {(row["customer_id"], row["orders"]) for row in rows} == {(f"c{index}", "3") for index in range(2, 40, 2)}


def test_analysis_tabs_render_every_figure_for_staff(analysed_shop, client, staff):
    client.force_login(staff)
    assert {
        tab: client.get(INSIGHTS_URL + tab).text.count("data-figure=") for tab in FIGURE_COUNTS_BY_TAB
    } == FIGURE_COUNTS_BY_TAB
    assert client.get(f"{INSIGHTS_URL}connectivity/").context["connectivity"].components == 2


def test_routine_analysis_reclusters_only_when_stale_and_keeps_count_and_names(analysed_shop, client, editor):
    client.force_login(editor)
    tea = analysed_shop.personas.get(suggested_name="Tea shoppers")
    client.post(f"{INSIGHTS_URL}personas/{tea.pk}/rename/", {"custom_name": "<b>Sippers</b>"})
    assert analysis.enqueue_analysis_if_stale(analysed_shop) is None

    write_events(analysed_shop, [build_purchase("c0", "tea-9", 121)])
    run_in_foreground(analysis.enqueue_analysis_if_stale(analysed_shop))
    assert get_current_analysis(analysed_shop) == tea.analysis

    write_events(analysed_shop, [build_purchase(f"new{index}", f"tea-{index % 4}", 121) for index in range(30)])
    run_in_foreground(analysis.enqueue_analysis_if_stale(analysed_shop))
    assert get_current_analysis(analysed_shop) != tea.analysis
    assert get_current_analysis(analysed_shop).manual_cluster_count == 2
    assert {persona.name for persona in analysed_shop.personas.all()} == {"<b>Sippers</b>", "Workshop shoppers"}
    assert "<b>Sippers" not in client.get(INSIGHTS_URL).text


def test_cluster_count_is_validated_by_page_and_workflow(shop, client, editor):
    client.force_login(editor)
    assert "from 2 to 30" in client.post(f"{INSIGHTS_URL}start/", {"clusters": 31}, follow=True).text
    with pytest.raises(ApplicationError, match="from 2 to 30"):
        analysis.create_analysis_job(shop, 31)
    for _ in range(2):
        client.post(f"{INSIGHTS_URL}start/", {"clusters": 3})
    assert [job.arguments["clusters"] for job in shop.jobs.all()] == [3]


def test_pages_render_with_no_data_and_with_one_purchase(shop, client, staff):
    client.force_login(staff)
    assert all("No orders yet" in client.get(INSIGHTS_URL + tab).text for tab in ["", *FIGURE_COUNTS_BY_TAB])
    with pytest.raises(ApplicationError, match="nothing to analyse"):
        run_in_foreground(analysis.create_analysis_job(shop))
    write_events(shop, [build_purchase("a", "x")])
    run_in_foreground(analysis.create_analysis_job(shop))
    assert "No personas yet" in client.get(INSIGHTS_URL).text
    assert all("data-figure=" in client.get(INSIGHTS_URL + tab).text for tab in FIGURE_COUNTS_BY_TAB)


def test_sales_chart_heading_names_its_metric(shop):
    write_events(shop, [build_purchase("a", "x", price=10)])
    run_in_foreground(analysis.create_analysis_job(shop))
    assert "<h2>Revenue by day</h2>" in render_to_string("insights/sales.html", {"chart": build_sales_chart(shop)})
