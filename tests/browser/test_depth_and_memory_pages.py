import re

from on_the_page import click_at, drawn, type_in
from playwright.sync_api import expect


def says(page, selector, pattern):
    expect(page.locator(selector)).to_have_attribute("aria-label", re.compile(pattern))


def test_a_click_on_a_histogram_opens_its_layer(visit):
    page = visit("/labs/depth")
    drawn(page)
    says(page, "[data-view=inside] canvas", "layer 20 ")
    click_at(page, "spread", 0.5, 0.4)
    says(page, "[data-view=inside] canvas", "layer (8|9|10) ")


def test_the_message_to_remember_can_be_changed(visit):
    page = visit("/labs/memory")
    drawn(page)
    type_in(page, "trace-first", "0.25")
    says(page, "[data-view=trace] canvas", r"right answer is 0\.95")


def test_a_colour_is_picked_by_code_in_the_square_or_from_the_chart(visit):
    page = visit("/labs/paint-names")
    drawn(page)
    names = "[data-view=names] .swatches"
    type_in(page, "names-colour", "F00")
    says(page, names, "#ff0000")
    page.get_by_role("slider", name="saturation").click()
    says(page, names, "#(7.|8.)(3.|4.)(3.|4.)")
    page.locator("[data-view=palette] button").last.click()
    says(page, names, "#383838")
