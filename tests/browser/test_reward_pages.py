"""The gestures of the labs that learn from reward."""

from on_the_page import drawn, run_of
from playwright.sync_api import expect


def edited(page):
    return page.expect_response(lambda response: response.request.method == "PATCH")


def test_a_click_beside_the_pole_pushes_it_away_and_so_does_a_key(visit):
    page = visit("/labs/reinforcement")
    drawn(page)
    page.locator(".pole svg[role=img]").click(position={"x": 10, "y": 60})
    expect(page.locator(".pole")).to_have_attribute("data-push", "1")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".pole")).to_have_attribute("data-push", "-1")
    expect(page.locator(".pole")).to_have_attribute("data-push", "0")  # it has fallen, and an ordinary episode begins


def test_a_painted_pit_appears_in_the_exact_answer_and_a_second_click_clears_it(server, visit):
    page = visit("/labs/reinforcement#environment=grid&layout=empty")
    drawn(page)
    page.get_by_role("button", name="Pit").click()
    for kind, pits in ((2, 1), (0, 0)):
        with edited(page):
            page.locator("[data-view=episode] svg[role=img]").click()
        expect(page.locator(".maze g.pit")).to_have_count(2 * pits)
        assert server.call("GET", run_of(page))["params"]["cells"] == [[3, 4, kind]]


def test_a_click_on_a_name_records_the_choice_and_brings_another_pair(server, visit):
    page = visit("/labs/preferences")
    drawn(page)
    names = page.locator(".candidate strong")
    first, second = names.all_text_contents()
    with edited(page):
        names.nth(1).click()
    assert server.call("GET", run_of(page))["params"]["choices"] == [[second, first]]
    expect(names).not_to_have_text([first, second])
    page.get_by_role("button", name="Undo").click()
    expect(names).to_have_text([first, second])
