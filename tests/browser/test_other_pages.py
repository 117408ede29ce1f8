import hashlib
import re
import sys

from on_the_page import click_at, drawing, drawn, reaches, run_of
from playwright.sync_api import expect

from harness.server import Server, eventually
from mirror import mirror
from pens import DIGITS, picture


def draw(page, strokes):
    page.locator(".pad canvas").scroll_into_view_if_needed()
    box = page.locator(".pad canvas").bounding_box()
    for stroke in strokes:
        for i, (x, y) in enumerate(stroke):
            page.mouse.move(box["x"] + box["width"] * (0.1 + 0.7 * x), box["y"] + box["height"] * (0.1 + 0.7 * y))
            if not i:
                page.mouse.down()
        page.mouse.up()


def described(page, view):
    return page.locator(f"[data-view={view}] .body [role=img]").last


def test_the_cnn_reads_a_drawing_and_a_file_and_opens_a_convolution(visit, tmp_path):
    page = visit("/labs/cnn#steps=200&play")
    reaches(page, "finished")
    draw(page, DIGITS[7])
    expect(described(page, "classify")).to_have_attribute("aria-label", re.compile("answers 7"))
    picture(DIGITS[0]).save(tmp_path / "zero.jpg")
    page.set_input_files(".pad input", tmp_path / "zero.jpg")
    expect(described(page, "classify")).to_have_attribute("aria-label", re.compile("answers 0"))
    page.get_by_role("img", name="Conv 2").focus()
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key, delay=60)
    expect(page.locator("[data-view=convolution]")).to_contain_text("Layer 2, filter 2, row 10, column 10")
    page.get_by_role("img", name="Sum").hover()
    expect(page.locator("[data-view=convolution]")).to_contain_text(re.compile("row [67], column [67]"))
    page.keyboard.press("Escape")
    page.locator("#more").scroll_into_view_if_needed()
    page.get_by_role("button", name="actual 4, predicted 4").click()
    expect(page.locator("[data-view=mistakes]")).to_contain_text("Actual 4 answered 4")


def test_the_stack_is_edited_in_its_table(server, visit):
    page = visit("/labs/cnn")
    page.get_by_label("Stride of layer 1").select_option("2")
    expect(page.locator("[data-view=stack]")).to_contain_text("8×7×7")
    page.get_by_role("button", name="Add a convolution").click()
    page.get_by_label("Residual of layer 3").check()
    expect(page).to_have_url(re.compile("residual%22%3Atrue"))
    assert [layer["stride"] for layer in server.call("GET", run_of(page))["params"]["layers"]] == [2, 1, 1]


def test_a_prompt_stays_text(visit):
    page = visit("/labs/char-lm")
    page.get_by_label("Prompt").fill("a [b] r. é <img src=x>")
    expect(page.locator("[data-view=generate] .passages b")).to_contain_text("a [b] r.  <img src=x")
    expect(page.locator("[data-view=generate]")).to_contain_text("é")
    assert page.locator("#bench img").count() == 0


def test_dragging_through_the_latent_space_changes_the_decoded_picture(visit):
    page = visit("/labs/vae#steps=50&play")
    reaches(page, "finished")
    expect(page.locator("[data-view=decode]")).to_have_attribute("data-step", "50")
    before = drawing(page, "decode")
    click_at(page, "latent", 0.85, 0.2)
    eventually(lambda: drawing(page, "decode") != before)


def test_the_gan_is_painted_and_its_players_step_alone(server, visit):
    page = visit("/labs/gan#dataset=painted")
    drawn(page)
    click_at(page, "duel", 0.3, 0.3)
    page.get_by_role("button", name="Step only D").click()
    expect(page.locator("[data-view=duel]")).to_have_attribute("data-edits", "2")
    painted, stepped = server.call("GET", f"{run_of(page)}/edits")
    assert (len(painted["values"]["points"][0]), stepped["action"]) == (2, "step-discriminator")


def test_a_hopfield_network_stores_a_drawing_and_mends_a_click(server, visit):
    page = visit("/labs/hopfield#dataset=drawings&steps_per_sweep=5")
    drawn(page)
    draw(page, DIGITS[4])
    page.get_by_role("button", name="Store it").click()
    page.click("#play")
    reaches(page, "finished")
    page.get_by_role("img", name="State. Arrow").click()
    expect(page.locator("[data-view=recall]")).to_have_attribute("data-edits", "1")
    expect(page.locator("[data-view=recall] .tools p")).to_have_text(re.compile("^0 of 576"))


def test_a_dataset_is_downloaded_from_the_page_even_if_the_first_try_breaks_off(visit, tmp_path):
    text = b"To be, or not to be.\n" * 2000
    script = (
        "from neuroplay.datasets import downloads as d; from neuroplay.cli import main\n"
        f"files = (d.File('input.txt', '{hashlib.sha256(text).hexdigest()}'),)\n"
        "d.DOWNLOADS['shakespeare'] = d.DOWNLOADS['shakespeare']._replace(files=files); main()"
    )
    with (
        mirror({"/shakespeare/input.txt": text}, cut_after=999) as (url, offsets),
        Server(tmp_path, "--workers", "1", "--mirror", url, command=[sys.executable, "-c", script]) as own,
    ):
        page = visit("/labs/char-lm#dataset=shakespeare&steps=40", at=own, statuses=[422])
        drawn(page)
        page.reload()  # neither this nor another control may lose the request
        drawn(page)
        page.keyboard.press(".")
        page.get_by_role("button", name="Download Tiny Shakespeare").click()
        page.get_by_role("button", name="Try again").click()
        reaches(page, "finished")
        expect(page.locator("[data-view=generate]")).to_contain_text("not to be")
        assert offsets == [0, 999]
        page.close()  # before its server goes
