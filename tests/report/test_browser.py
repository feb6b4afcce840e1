import json
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1280,900"
)


@pytest.fixture(scope="module")
def browser():
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS.split() + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options=options, service=Service(executable_path=driver)) as browser:
        yield browser


@pytest.fixture
def page(browser, written):
    browser.get("about:blank")
    browser.get_log("performance")
    browser.get((written[1] / "report.html").as_uri())
    yield browser
    assert browser.get_log("browser") == []


def heading_in_view(page):
    heading = page.find_element(By.CSS_SELECTOR, ":target > :first-child")
    assert page.execute_script(
        "const y = arguments[0].getBoundingClientRect().top; return y >= 0 && y < innerHeight", heading
    )
    return heading.text


def test_the_page_requests_nothing_and_shows_its_figures(page):
    events = [json.loads(entry["message"])["message"] for entry in page.get_log("performance")]
    urls = [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
    assert [url for url in urls if not url.startswith("data:")] == [page.current_url]
    assert min(page.execute_script("return [...document.images].map((image) => image.naturalWidth)")) > 0
    assert page.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_a_phone_needs_no_sideways_scrolling_of_the_page_or_of_the_calls(page):
    phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    widths = page.execute_script("return ['html', '#calls .scroll'].map((s) => document.querySelector(s).scrollWidth)")
    page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert max(widths) <= 390


def test_every_link_leads_to_its_section(page):
    assert page.execute_script("return [...document.links].every((a) => document.getElementById(a.hash.slice(1)))")
    links = page.find_elements(By.CSS_SELECTOR, "#contents > li > a")
    assert len(links) == 9
    for link in links:
        link.click()
        assert heading_in_view(page) == link.text


def test_search_finds_a_drug_by_its_name_or_its_finding(page, names):
    search = page.find_element(By.ID, "search")
    for typed, found in [("noised", "NoiseDrug1"), (names["gene"], names["drug"])]:
        search.clear()
        search.send_keys(typed, Keys.ENTER)
        assert page.find_element(By.ID, "matches").text == heading_in_view(page) == found
    search.send_keys("no such thing")
    assert page.find_element(By.ID, "matches").text == "No drug or finding matches."


def test_names_and_notes_stay_text(page, names):
    assert len(page.find_elements(By.TAG_NAME, "script")) == 1
    assert page.title == page.find_element(By.CLASS_NAME, "narrative").text == names["note"]
    cells = page.execute_script("return [...document.querySelectorAll('td')].map((cell) => cell.textContent)")
    assert {names["drug"], names["gene"]} <= set(cells)
