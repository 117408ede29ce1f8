"""The gestures of the labs of diffusion and flows."""

import pytest
from on_the_page import click_at, drawing, drawn, reaches, run_of, type_in
from playwright.sync_api import expect


def says(page, view, words):
    expect(page.locator(f"[data-view={view}] [aria-label*='{words}']").first).to_be_attached()


def edited(page):
    return page.expect_response(lambda response: response.request.method == "PATCH")


def test_a_click_on_the_schedule_takes_both_planes_to_that_time(visit):
    page = visit("/labs/diffusion")
    drawn(page)
    page.locator("[data-view=blend] svg[role=img]").press("Enter")  # the cursor starts in the middle
    says(page, "noising", "at time 0.5")
    says(page, "samples", "at time 0.5")


def test_a_click_on_a_guided_picture_sets_the_guidance_of_a_finished_run_without_training_again(server, visit):
    page = visit("/labs/image-diffusion#steps=3&play")
    reaches(page, "finished")
    drawn(page)
    run = run_of(page)
    with edited(page):
        click_at(page, "guidances", 0.9, 0.45)
    assert (server.wait(run)["params"]["guidance"], server.wait(run)["step"], run_of(page)) == (8, 3, run)


def test_one_slider_takes_both_classifiers_through_time(visit):
    page = visit("/labs/ode")
    drawn(page)
    type_in(page, "grid-time", "0.5")
    says(page, "flow", "at time 0.5")
    says(page, "blocks", "at time 0.5")


def test_a_click_on_the_density_gives_its_exact_value(visit):
    page = visit("/labs/flow")
    drawn(page)
    before = drawing(page, "bending")
    page.locator("[data-view=density] canvas").press("Enter")
    says(page, "point", "At (0, 0) the log density is -3.22")  # the peak of an untrained flow: -log(8π)
    page.wait_for_function("old => document.querySelector('[data-view=bending] canvas').toDataURL() != old", arg=before)


def test_a_click_on_the_motion_chooses_where_the_measurements_end(server, visit):
    page = visit("/labs/pinn")
    drawn(page)
    with edited(page):
        page.locator("[data-view=motion] svg[role=img]").press("Enter")
    assert server.call("GET", run_of(page))["params"]["observed"] == pytest.approx(0.5)
