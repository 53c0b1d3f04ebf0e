"""The console in Chromium, as an operator uses it."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from reidstream.matcher.identifier import SiteLink
from reidstream.matcher.records import read_lessons
from reidstream.state import read_records
from tests.state.staging import AWKWARD_NAMES, Stage, figure, jpeg, model, request
from tests.support.needs import program
from tests.support.processes import COMMAND, PATIENCE, Program, free_port, listening, wait_until

PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=1000 * PATIENCE)
    executable = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def visit(browser):
    """Opens a console. The test fails if a script throws, breaks the page's policy, or asks another server."""
    faults, pages = [], []

    def open_console(port, **options):
        home = f"http://127.0.0.1:{port}/"
        pages.append(page := browser.new_page(base_url=home, **options))
        page.set_default_timeout(1000 * PATIENCE)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda asked: asked.url.removeprefix("blob:").startswith(home) or faults.append(asked.url))
        page.goto("/")
        return page

    yield open_console
    for page in pages:
        page.close()
    assert faults == []


def go_to(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def confirm(page, verb):
    page.get_by_role("dialog").get_by_role("button", name=verb).click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def upload(page, photo):
    page.locator("input[type=file]").set_input_files({"name": "photo.jpg", "mimeType": "image/jpeg", "buffer": photo})


def test_an_operators_day_on_the_demo(visit, cleanup, tmp_path):
    port = free_port()
    demo = cleanup.enter_context(Program([*COMMAND, "demo", "--listen", port, "--keep-open", "--state", tmp_path]))
    wait_until(lambda: listening(port), lambda: demo.log)
    page = visit(port)
    expect(page.locator(".camera")).to_have_count(3)
    expect(page.locator(".view .box").first).to_have_text(re.compile(r"^\d+$"))
    page.wait_for_function("() => document.querySelector('.view img').naturalWidth > 0")
    expect(page.locator(".match").first).to_contain_text("confidence")
    expect(page.locator(".match img").nth(1)).to_be_visible()

    def told(**fields):
        return [event for event in request(port, "/api/events").json if fields.items() <= event.items()]

    def operators_pairs():
        """What `adapt` would learn from."""
        lessons = read_lessons(read_records(tmp_path), model().fingerprint)
        return [lesson for lesson in lessons if lesson.source == "operator"]

    def settled_match():
        """One that the matcher is not about to change under the test's hands, and whose track has no other card."""
        matches = request(port, "/api/matches").json
        tracks = [match["visit"]["track"] for match in matches]
        for match in matches:
            one, other = match["visit"], match["counterpart"]
            across = one["person"] == other["person"] and one["camera"] != other["camera"]
            if across and not one["in_view"] and tracks.count(one["track"]) == 1:
                return match
        return None

    match = wait_until(settled_match)
    person, track = match["visit"]["person"], match["visit"]["track"]
    go_to(page, "Search")
    upload(page, request(port, f"/api/thumbnails/{track}").body)
    # On a busy machine frames are dropped, and one walker may have a second id that is just as alike.
    page.locator(f".person:nth-child(-n + 3)[href='#/people/{person}']").click()
    for end in ("visit", "counterpart"):
        expect(page.locator(".timeline > b", has_text=match[end]["camera"])).to_be_visible()

    go_to(page, "Matches")
    card = page.locator(".match", has=page.locator(f"figure:nth-child(2) img[src$='/{track}']")).first
    card.get_by_role("button", name="Not the same").click()
    confirm(page, "Separate")
    separated = told(type="reassign", track=track, **{"from": person})[-1]["person"]
    assert operators_pairs()
    card.locator(".corrected").get_by_role("link", name=f"Person {separated}").click()

    page.get_by_role("button", name="Same person as").click()
    page.get_by_label("Their other id").fill(str(person))
    confirm(page, "Merge")
    assert told(type="merge", person=separated, into=person)
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Person {person}")

    page.get_by_role("button", name="Forget").click()
    confirm(page, "Forget")
    expect(page.locator("#toast")).to_contain_text("Erased")
    assert request(port, f"/api/thumbnails/{track}").status == 404
    assert not operators_pairs()
    page.goto(f"/#/people/{person}")
    expect(page.get_by_text(f"There is no person {person}")).to_be_visible()


def test_names_stay_text_and_every_page_fits_a_phone(visit):
    names = [*AWKWARD_NAMES, "w" * 100]
    with Stage(cameras=names, console={}) as stage:
        for name in names:
            stage.visit(1, name)
        stage.identifier.links = lambda: [SiteLink(names[0], name, False, 3, 4.5) for name in names[1:]]
        page = visit(stage.port, viewport=PHONE, color_scheme="dark")

        def check(selector, texts):
            expect(page.locator(selector)).to_have_text(texts)
            assert page.locator("main script, img[onerror]").count() == 0
            assert page.evaluate("() => document.documentElement.scrollWidth") <= PHONE["width"]

        check(".camera h3", names)
        go_to(page, "Matches")
        check("figure:nth-child(2) b", names[:0:-1])
        go_to(page, "People")
        check(".route span:not(.more)", names[-3:])
        page.locator(".person").click()
        check(".timeline > b", names)
        go_to(page, "Search")
        page.get_by_text("Camera and times").click()
        page.get_by_label("Camera").select_option("a/#")
        upload(page, jpeg(figure(1)))
        check(".person .about > p:not(.muted)", [re.compile("Most alike in a/# at")])
        go_to(page, "Site")
        check("td:nth-child(2)", names[1:])
        go_to(page, "Data")
        check(".choice b", ["Visits", "Journeys", "Visitors", "Flows"])
        with page.expect_download() as download:
            page.get_by_role("button", name="Download CSV").click()
        assert download.value.suggested_filename == "visits.csv"
        assert "'=1+1" in download.value.path().read_text()


def test_previews_are_asked_for_only_while_they_are_on_the_screen(visit):
    with Stage(cameras=[f"c{number}" for number in range(12)], console={}) as stage:
        page, asked = visit(stage.port, viewport=PHONE), []
        page.on("request", lambda one: asked.extend(re.findall(r"api/view\?camera=(\w+)", one.url)))

        def let_two_seconds_pass():
            for _ in range(2):
                with page.expect_response("**/api/status*"):
                    pass

        expect(page.locator(".view img").first).to_be_visible()
        let_two_seconds_pass()
        assert {"c0"} <= set(asked) <= {"c0", "c1", "c2"}
        go_to(page, "People")
        asked.clear()
        let_two_seconds_pass()
        assert asked == []


def test_signing_in_and_out_and_losing_the_daemon(visit):
    with Stage(console={"token": "the-console's-own-token"}) as stage:
        stage.visit(1)
        page = visit(stage.port)

        def sign_in(token):
            page.get_by_label("Token").fill(token)
            page.get_by_role("button", name="Sign in").click()

        sign_in("a guess")
        expect(page.get_by_text("That is not the token.")).to_be_visible()
        sign_in("the-console's-own-token")
        page.wait_for_function("() => document.querySelector('.person img')?.naturalWidth > 0")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        assert page.request.get("/api/people").status == 401
        sign_in("the-console's-own-token")
        expect(page.locator("#health")).to_have_text("2 cameras up")
    expect(page.locator("#health")).to_have_text("Not connected")
