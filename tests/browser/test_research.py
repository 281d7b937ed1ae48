"""The research pages in a browser."""

from playwright.sync_api import expect


def test_surface_study_is_plotted_and_its_best_parameters_can_be_pinned(page, trained_slug):
    page.goto(f"/clients/{trained_slug}/research/new/surface/")
    page.get_by_label("To, for k").fill("4")
    page.get_by_label("Step, for beta").fill("0.4")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("link", name="Run again")).to_be_visible()
    expect(page.get_by_role("group", name="Surface").locator("canvas")).to_be_visible()
    expect(page.get_by_role("group", name="Heat map").get_by_text("Path")).to_be_visible()
    page.get_by_role("link", name="Use these").click()
    page.get_by_label("Pin").check()
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Unpin").click()
    expect(page.get_by_role("status")).to_have_text("Unpinned parameters of katz-eig for “For you”.")
