"""Invitations, keys and the widget's settings in a browser."""

from playwright.sync_api import expect


def test_invited_owner_joins_and_rotates_the_public_key(site, page):
    site.run_command("addclient", "team-shop")
    page.goto("/clients/team-shop/settings/team/")
    page.get_by_label("Name or e-mail address").fill("Ann")
    page.get_by_label("Role").select_option("Owner")
    page.get_by_role("button", name="Invite").click()
    link = page.locator("#invitation pre").inner_text()

    page.goto(link)
    page.get_by_role("button", name="Use another account").click()
    page.get_by_label("Username").fill("ann")
    for label in ("Password", "Password confirmation"):
        page.get_by_label(label, exact=True).fill("a long passphrase")
    page.get_by_role("button", name="Create account and join").click()
    page.get_by_role("link", name="Settings", exact=True).click()

    page.get_by_role("link", name="Keys and sites").click()
    page.get_by_role("button", name="Rotate pk_").click()
    key = page.locator("#new-key pre").inner_text()
    page.get_by_role("listitem").filter(has_text="Replaced").get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("status")).to_contain_text("Revoked the public key")

    page.get_by_role("link", name="Widget").click()
    expect(page.locator("#script")).to_contain_text(key)
    page.get_by_label("Placement").select_option("related")
    expect(page.locator("#element")).to_contain_text('product="PRODUCT_ID"')
    page.get_by_role("link", name="Changes").click()
    expect(page.get_by_role("listitem")).to_contain_text(["Revoked", "Rotated", "Joined as owner", "Invited Ann"])
