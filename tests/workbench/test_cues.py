"""Typing a cue, and seeing its spikes."""

from playwright.sync_api import expect


def test_a_typed_cue_shows_its_sequence_and_spikes(served, page, visit):
    lines = ["the <b>cat</b> sat on the mat", "the dog ran off"]
    served.learn("sayings", lines, model="sequences")
    visit("domains/sayings/overview")
    expect(page.get_by_role("img", name="Spikes")).to_be_visible()
    visit("domains/sayings/try")
    page.get_by_label("Cue").fill("the sat")
    page.get_by_role("button", name="Recall").click()
    expect(page.locator("#recalled .decision")).to_have_text(lines[0])
    expect(page.locator("#recalled svg rect")).to_have_count(7)
    page.get_by_label("Cue").fill("the dgo")
    page.get_by_role("button", name="Recall").click()
    expect(page.locator("#recalled")).to_contain_text("'dgo' at position 2")
