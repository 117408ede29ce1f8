"""The gestures of the labs whose main picture is a plot."""

import pytest
from on_the_page import drawn, run_of
from playwright.sync_api import expect


def place(page, view, x, y):
    """Where a plot's axes put a pair of tick labels on the screen."""
    across, down = (
        page.locator(f"[data-view={view}] text[text-anchor={anchor}]").get_by_text(label, exact=True).bounding_box()
        for anchor, label in (("middle", x), ("end", y))
    )
    return across["x"] + across["width"] / 2, down["y"] + down["height"] / 2


def edited(page):
    return page.expect_response(lambda response: response.request.method == "PATCH")


def test_a_click_on_the_rate_curve_injects_that_current(server, visit):
    page = visit("/labs/neurons")
    drawn(page)
    with edited(page):
        page.mouse.click(*place(page, "rates", "20", "50"))
    assert server.call("GET", run_of(page))["params"]["current"] == pytest.approx(20, abs=0.3)


def test_a_stroke_redraws_the_target_and_can_be_erased(server, visit):
    page = visit("/labs/approximation")
    drawn(page)
    page.mouse.move(*place(page, "total", "0", "1"))
    page.mouse.down()
    page.mouse.move(*place(page, "total", "0.5", "−1"), steps=3)
    with edited(page):
        page.mouse.up()
    heights = server.call("GET", run_of(page))["params"]["drawing"]
    assert heights[32:49:8] == pytest.approx([1, 0, -1], abs=0.1)
    assert set(heights[:32] + heights[49:]) == {None}
    with edited(page):
        page.get_by_role("button", name="Erase drawing").click()
    assert server.call("GET", run_of(page))["params"]["drawing"] == []


def test_a_click_or_the_keys_choose_which_size_of_model_is_shown(visit):
    page = visit("/labs/generalization")
    drawn(page)
    page.locator("[data-view=sizes] svg[role=img]").press("Enter")  # the cursor starts in the middle of a log axis
    expect(page.locator("[data-view=fits]")).to_contain_text("Mean fit, 9 hidden units")
    page.mouse.click(*place(page, "sizes", "2", "1"))
    expect(page.locator("[data-view=fits]")).to_contain_text("Mean fit, 2 hidden units")
