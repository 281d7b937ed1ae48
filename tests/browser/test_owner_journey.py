"""A shop owner edits a placement in a browser."""

from playwright.sync_api import expect


def test_placement_preview_follows_rule_edits(page, trained_slug):
    page.goto(f"/clients/{trained_slug}/")
    page.get_by_role("link", name="Placements", exact=True).click()
    page.get_by_label("Name").fill("Tea week")
    page.get_by_label("Start as a copy of").select_option("popular")
    page.get_by_role("button", name="Create placement").click()

    preview_items = page.get_by_role("list", name="What the shopper sees").get_by_role("listitem")
    expect(preview_items.filter(has_text="Tool")).not_to_have_count(0)
    page.get_by_role("button", name="Show only").click()
    page.get_by_label("Categories").press_sequentially("Kitchen\n")
    expect(preview_items.filter(has_text="Tool")).to_have_count(0)
    expect(page.get_by_role("list", name="Left out")).to_contain_text("Show only: category Kitchen")

    page.get_by_role("button", name="Pin", exact=True).click()
    page.get_by_label("Product", exact=True).fill("tea-9")
    expect(preview_items.first).to_contain_text("Pin at 1: Tea 9")
    page.get_by_text("Dates", exact=True).click()
    page.get_by_label("First day").last.fill("2099-03-01")
    expect(preview_items.first).not_to_contain_text("Pin at 1")
    page.get_by_label("On another day").fill("2099-03-01")
    expect(preview_items.first).to_contain_text("Pin at 1: Tea 9")
    page.get_by_role("button", name="Remove the rule Pin").click()
    expect(preview_items.first).not_to_contain_text("Pin at 1")

    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Put it in the shop").click()
    expect(page.locator("#element")).to_contain_text('placement="tea-week"')
    page.get_by_role("link", name="Changes").click()
    expect(page.get_by_text("Saved the placement tea-week.")).to_contain_text("“Show only: category Kitchen”")

    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.get_by_role("link", name="Changes")).to_be_in_viewport(ratio=1)
