from on_the_page import click_at, drawing, drawn, run_of, type_in
from playwright.sync_api import expect


def test_a_formula_is_mended_after_a_refusal_and_its_variable_is_changed_by_a_click(visit):
    page = visit("/labs/backprop", statuses=(422,))
    drawn(page)
    type_in(page, "expression", "a * (a + 1")
    expect(page.locator(".notice.bad")).to_contain_text("Expected “)”")
    expect(page.locator("#field-expression")).to_have_value("a * (a + 1")
    type_in(page, "expression", "a * (a + 1)")
    page.click("[data-box=a]")
    type_in(page, "variable", "3")
    expect(page.locator("[data-box=a] .value")).to_have_text("3")
    for step in "1234":
        page.get_by_role("button", name="Step", exact=True).click()
        expect(page.locator("#step")).to_have_text(step)
    expect(page.locator("[data-box=a] .derivative")).to_have_text("7")


def test_a_click_on_the_map_drops_the_optimisers_there(visit, server):
    page = visit("/labs/optimizers")
    drawn(page)
    click_at(page, "race", 0.8, 0.8)
    page.wait_for_function("() => location.hash.includes('x=')")
    params = server.call("GET", run_of(page))["params"]
    assert params["x"] > 1 > -1 > params["y"]


def test_the_settling_can_be_scrubbed_and_told_another_class(visit):
    page = visit("/labs/predictive-coding", reduced_motion="reduce")
    drawn(page)
    settled = drawing(page, "settling")
    page.get_by_label("Iteration shown").fill("0")
    expect(page.locator(".relaxation output")).to_have_text("Iteration 0")
    assert drawing(page, "settling") != settled
    page.locator(".targets button").nth(2).click()
    expect(page.locator(".targets [aria-pressed=true]")).to_have_text("2")
