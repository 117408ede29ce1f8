"""A homework and a class, from the page alone."""

import re
import subprocess
import sys

from on_the_page import drawing, drawn, reaches, run_of, serious_findings, type_in
from PIL import Image
from playwright.sync_api import expect

from harness.server import Server, eventually


def press(page, *names):
    for name in names:
        page.get_by_role("button", name=name, exact=True).click()


def saved(page, name, folder):
    with page.expect_download() as download:
        press(page, name)
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 844})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 390")
    page.set_viewport_size({"width": 1366, "height": 768})


def test_a_whole_homework(server, visit, tmp_path):
    page = visit("/labs/mlp#dataset=circle&hidden=[4]&steps=300")
    drawn(page)
    untrained = drawing(page, "output")
    page.click("#play")
    reaches(page, "finished")
    first = run_of(page)

    press(page, "Fork")
    page.select_option("#field-fork-optimizer", "sgd")
    assert not serious_findings(page)
    press(page, "Fork and train")
    expect(page.locator(".ghosts li")).to_have_text("Optimiser: Adam")
    reaches(page, "finished")
    fork = server.call("GET", run := run_of(page))
    assert (fork["parent"], fork["params"]["optimizer"]) == (first[6:], "sgd")

    press(page, "Study")
    page.get_by_role("link", name="Compare").click()
    expect(page.locator(".differing tr")).to_have_text([re.compile(r"Optimiser\s*SGD\s*Adam")])
    expect(page.locator("[data-chart=val_loss] .readings li")).to_have_count(2)
    press(page, "By compute time")
    expect(page.locator("[data-chart=val_loss] .plot")).to_have_attribute("aria-label", re.compile("against seconds"))
    page.get_by_label("Step").fill("40")
    expect(page.locator("[data-run][data-step='40'][data-kind=plane]")).to_have_count(2)
    assert not serious_findings(page)
    fits_a_phone(page)
    page.go_back()

    press(page, "Study", "Run 5 seeds")
    expect(page.locator("[data-chart=val_loss][data-bands='1']")).to_contain_text("median and range of 5 seeds")
    page.go_back()

    press(page, "Study", "Sweep over a grid…")
    for field, text in {"0-from": "0.01", "0-to": "10", "0-count": "2", "1-to": "2"}.items():
        type_in(page, f"sweep-{field}", text)
    press(page, "Train 4 cells")
    expect(page.locator(".cell[data-status=finished]")).to_have_count(4)
    assert not serious_findings(page)
    fits_a_phone(page)
    cell = page.locator(".cell").nth(3)
    accuracy = cell.inner_text()
    cell.click()
    reaches(page, "finished")
    opened = server.call("GET", run_of(page))
    assert (opened["params"]["learning_rate"], opened["params"]["hidden"]) == (10, [2])
    assert f"{opened['metrics']['val_accuracy']:.1%}" == accuracy

    page.goto(f"/labs/mlp?run={run[6:]}")
    expect(page.locator("[data-view=output]")).to_have_attribute("data-step", "300")
    page.get_by_label("Rewind").fill("0")
    expect(page.locator("[data-view=output]")).to_have_attribute("data-step", "0")
    eventually(lambda: drawing(page, "output") == untrained)
    page.get_by_label("Rewind").fill("123")
    expect(page.locator("#step")).to_have_text("123")
    press(page, "Rewound · back to step 300")
    expect(page.locator("[data-view=output]")).to_have_attribute("data-step", "300")

    with Image.open(saved(page, "Save Prediction as PNG", tmp_path)) as picture:
        assert picture.width > 600 and len(picture.getcolors(10**6)) > 500
    press(page, "Export")
    assert saved(page, "CSV", tmp_path).read_text().startswith("step,train_loss,val_loss")
    output = subprocess.run([sys.executable, saved(page, "Script", tmp_path)], capture_output=True, text=True).stdout
    assert abs(float(re.search(r"test_loss: (.*)", output)[1]) - fork["metrics"]["test_loss"]) < 1e-4
    press(page, "Close", "Share", "This run", "Make the link")

    teacher = visit(page.get_by_label("Link").input_value(), signed_in=False)
    drawn(teacher)
    reaches(teacher, "finished")
    expect(teacher.locator("#field-optimizer")).to_have_value("sgd")
    expect(teacher.locator("#field-optimizer")).to_be_disabled()
    expect(teacher.locator("#play")).to_be_hidden()
    teacher.get_by_label("Rewind").fill("7")
    expect(teacher.locator("[data-view=network]")).to_have_attribute("data-step", "7")
    assert not serious_findings(teacher)


def test_a_fork_from_the_timeline_keeps_the_past_and_one_setting_sweeps_as_a_line(server, visit):
    page = visit("/labs/mlp#dataset=plane&hidden=[]&optimizer=sgd&steps=200&play")
    reaches(page, "finished")
    before = server.call("GET", f"{run_of(page)}/metrics")["val_loss"]["value"]
    page.get_by_label("Rewind").fill("100")
    expect(page.locator("#step")).to_have_text("100")
    press(page, "Fork")
    assert not page.locator("#field-fork-optimizer").count()
    type_in(page, "fork-learning_rate", "0.1")
    press(page, "Fork and train")
    expect(page.locator("[data-chart=Loss]")).to_have_attribute("data-marks", "1")
    reaches(page, "finished")
    after = server.call("GET", f"{run_of(page)}/metrics")["val_loss"]["value"]
    assert after[:11] == before[:11] and after[11] != before[11]
    press(page, "Study", "Sweep over a grid…")
    page.get_by_label("Up", exact=True).select_option("")
    press(page, "Train 9 cells")
    expect(page.locator(".sweep.line .cell").last).to_have_text("×")


def test_a_teacher_sets_an_assignment_and_sees_who_passed(server, visit, tmp_path):
    page = visit("/labs/mlp#dataset=circle&steps=400")
    drawn(page)
    press(page, "Share", "Assignment")
    page.get_by_label("Title").fill("<i>Small</i>")
    page.get_by_label("Most weights").fill("60")
    page.get_by_role("group", name="Lock and hide").get_by_label("Optimiser").check()
    assert not serious_findings(page)
    press(page, "Make the link")

    student = visit(page.get_by_label("Link").input_value(), signed_in=False)
    drawn(student)
    expect(student.get_by_role("heading", name="<i>Small</i>")).to_be_visible()
    expect(student.get_by_role("radio", name="XOR")).to_be_disabled()
    assert not student.locator("#field-optimizer").count()
    student.click("#play")
    student.get_by_label("Your name").fill("<u>Row 3</u>")
    press(student, "Hand in")
    expect(student.locator(".assignment")).to_contain_text("177 weights")
    student.reload()
    reaches(student, "finished")
    press(student, "Remove a layer", "Remove a layer")
    expect(student).to_have_url(re.compile("hidden=%5B8%5D"))
    press(student, "Hand in")
    expect(student.locator(".assignment")).to_contain_text("Passed.")
    assert not serious_findings(student)

    page.goto("/workspace")
    expect(page.locator("[data-results] tbody tr").first).to_have_text(re.compile(r"<u>Row 3</u>\s*passed.*33\s*2"))
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").first.click()
    assert "<u>Row 3</u>,true" in download.value.path().read_text()
    assert not serious_findings(page)
    fits_a_phone(page)
    page.get_by_role("button", name="Revoke").first.click()
    press(page, "Sure?")
    expect(student.get_by_text("This link has been revoked")).to_be_visible()


def test_an_embed_trains_inside_another_sites_frame_and_a_lab_page_will_not_show_there(server, browser, tmp_path):
    url = server.call("POST", "/links", kind="embed", lab="mlp", params={"steps": 20})["url"]
    frames = "".join(
        f'<iframe src="{src}" width="1000" height="640"></iframe>' for src in (url, f"{server.url}/labs/mlp")
    )
    (tmp_path / "slides.html").write_text(frames)
    with browser.new_context() as context:
        page = context.new_page()
        page.goto((tmp_path / "slides.html").as_uri())
        embedded, refused = (page.locator("iframe").nth(i).content_frame for i in range(2))
        expect(embedded.locator("[data-view=output]")).to_have_attribute("data-step", "0")
        embedded.locator("#play").click()
        expect(embedded.locator("#status")).to_have_text("finished")
        assert not refused.locator("#play").count()


def test_on_an_open_server_a_visitor_just_trains_and_the_owner_can_stop_the_run(visit, tmp_path):
    with Server(tmp_path, "--workers", "1", "--open") as own:
        visitor = visit("/labs/mlp#steps=1000000&play", at=own, signed_in=False, statuses=[401])
        reaches(visitor, "running")
        owner = visit("/workspace", at=own)
        expect(owner.get_by_role("region", name="Workspaces").locator("tbody tr")).to_have_count(1)
        press(owner, "Stop", "Sure?")
        reaches(visitor, "stopped")
        for page in (visitor, owner):
            page.close()


def test_an_invitation_leads_to_a_private_history(server, visit):
    server.start(name="The owner's", paused=True)
    page = visit(server.call("POST", "/links", kind="invitation")["url"], signed_in=False)
    assert not serious_findings(page)
    press(page, "Join")
    member = server.holding(page.get_by_label("Key").input_value())
    for name in ("first try", "second try", "other"):
        member.start(name=name, params={"steps": 5})
    page.get_by_role("link", name="History").click()
    expect(page.locator("[data-run]")).to_have_count(3)
    page.get_by_label("Search").fill("try")
    expect(page.locator("[data-run]")).to_have_count(2)
    for box in page.get_by_label("Select").all():
        box.check()
    press(page, "Compare 2")
    expect(page.locator("thead")).to_contain_text("second try")
