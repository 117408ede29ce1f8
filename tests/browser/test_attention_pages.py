"""The gestures of the labs on transformers."""

import re

from on_the_page import drawn
from playwright.sync_api import expect


def test_a_typed_question_is_attended_to_and_a_second_click_knocks_a_head_out(visit):
    page = visit("/labs/transformer")
    drawn(page)
    page.get_by_label("Prompt").fill("palindrome")
    large, heads = (page.locator(f"[data-view={name}] canvas").first for name in ("weights", "heads"))
    expect(large).to_have_attribute("aria-label", re.compile("Layer 1, head 1, on “palindrome→emordnila”"))
    box = heads.bounding_box()
    last = {"x": box["width"] / 2 + 40, "y": box["height"] / 2 + 40}
    heads.click(position=last)
    expect(page.locator("[data-view=heads] .images")).to_have_attribute("aria-label", re.compile("L2 H2 is enlarged"))
    heads.click(position=last)
    expect(large).to_have_attribute("aria-label", re.compile(r"Layer 2, head 2 \(knocked out\)"))
    expect(page.locator("[data-view=generate]")).to_contain_text("Knocked out: L2 H2.")


def test_a_click_on_a_patch_shows_the_attention_from_there(visit):
    page = visit("/labs/vit")
    drawn(page)
    patches = page.locator("[data-view=maps] canvas").first
    box = patches.bounding_box()
    patches.click(position={"x": box["width"] / 2 - 10, "y": box["height"] / 2 - 10})
    expect(page.locator("[data-view=maps]")).to_contain_text("Attention from patch 6")
