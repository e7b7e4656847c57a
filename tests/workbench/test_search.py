"""Searching by cards, in the browser."""

from playwright.sync_api import expect


def test_a_search_leads_to_a_card(page, visit, served):
    served["loans"].describe(description="Who <b>repays</b>.", licence="MIT")
    visit("search")
    expect(page.locator("#found").get_by_role("link", name="rates")).to_be_visible()
    page.get_by_label("Words").fill("repays")
    page.get_by_label("Scores").fill("accuracy >= 50%")
    page.get_by_role("button", name="Search").click()
    expect(page.get_by_text("1 domain found.")).to_be_visible()
    page.locator("#found").get_by_role("link", name="loans").click()
    expect(page.locator(".entries")).to_contain_text("Who <b>repays</b>.")
