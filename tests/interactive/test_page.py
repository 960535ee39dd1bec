"""The report's page, in the system's Chromium."""

import csv
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.e2e.graphs import SAMPLES, build_model, save_model, small_network
from tests.e2e.support import compile_engine, edgewise, edgewise_json, save_arrays

ODD_NAMES = ['</script><img src=x onerror="window.ran=1">', "=SUM(1,2)", "__proto__", "<!--<script>\u202e\x1b[2J"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, tmp_path):
    """Runs a command and opens its page. No script may fail, and nothing else may be loaded."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    path = tmp_path / "page.html"
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def opened(*words, status=0):
        edgewise(*words, "--report", path, status=status)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert faults == []


@pytest.fixture
def compiling(tmp_path):
    def words(model=None, command="compile"):
        path = save_model(model or small_network(), tmp_path / "model.onnx")
        return command, path, "--calib", save_arrays({"x": SAMPLES}, tmp_path / "samples.npz"), "-o", tmp_path / "out"

    return words


def picture(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate("document.querySelector('#canvas').toDataURL()")


def sections(page):
    return [section.get_attribute("id") for section in page.locator("section:visible").all()]


@pytest.mark.parametrize("command", ["compile", "quantize"])
def test_the_verdict_comes_first_and_every_part_follows(show, compiling, command):
    page = show(*compiling(command=command), "--keep-float", "y_node")
    expect(page.locator("body > :first-child h1")).to_contain_text("of the work runs in int8. The worst output keeps")
    assert sections(page) == ["graph", "errors", "notes", "ranges", "layers"]
    assert page.locator("#ranges figure").count() >= 3
    expect(page.locator("#legend")).to_contain_text("int8float")

    pictures = set()
    for mode in ("Precision", "Device", "Error", "Time"):
        page.locator("#modes").get_by_text(mode).click()
        pictures.add(picture(page))
    assert len(pictures) == 4

    page.fill("#search", "y_node")
    expect(page.locator("#details")).to_contain_text("--keep-float asks for it")


def test_search_zoom_and_clicks_move_through_the_graph(show, compiling):
    page = show(*compiling())
    page.fill("#search", "conv")
    expect(page.locator("#matches")).to_have_text("1 of 3")
    page.press("#search", "Enter")
    expect(page.locator("#details h3")).to_have_text("filtered_node")

    canvas = page.locator("#canvas")
    box = canvas.bounding_box()
    canvas.click(position={"x": box["width"] / 2, "y": box["height"] / 2 - 50 * page.evaluate("graphView.zoom")})
    expect(page.locator("#details h3")).to_have_text("active_node")
    expect(page.locator("#details")).to_contain_text("as part of stem_node")

    before = picture(page)
    page.click("#zoom-in")
    assert picture(page) != before
    page.locator("#layers").get_by_text("y_node").first.click()
    expect(page.locator("#details h3")).to_have_text("y_node")


def test_the_table_sorts_and_filters(show, compiling):
    page = show(*compiling())
    page.locator("th").get_by_text("MACs").click()
    expect(page.locator("tbody tr").first).to_contain_text("stem_node")
    page.fill("#filter", "Y_NODE")
    expect(page.locator("tbody")).not_to_contain_text("stem_node")
    expect(page.locator("tbody")).to_contain_text("y_node")


def test_names_stay_text(show, compiling):
    model = small_network()
    for node, name in zip(
        (node for node in model.graph.node if node.op_type in ("Conv", "Gemm")), ODD_NAMES, strict=True
    ):
        node.name = name
    page = show(*compiling(model), "--keep-float", "</script>*")
    shown = set(page.locator("td:first-child").all_text_contents())
    assert {*ODD_NAMES[:3], "<!--<script>\\u202e\\u001b[2J"} <= shown
    assert page.locator("img").count() == 0
    assert page.evaluate("window.ran") is None

    with page.expect_download() as download:
        page.click("#csv")
    rows = list(csv.reader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert {ODD_NAMES[0], "'=SUM(1,2)"} <= {row[0] for row in rows}
    assert len({len(row) for row in rows}) == 1


def test_a_failed_comparison_names_the_layer(show, tmp_path):
    changed = small_network()
    changed.graph.initializer[3].raw_data = bytes(len(changed.graph.initializer[3].raw_data))
    first, second = save_model(small_network(), tmp_path / "a.onnx"), save_model(changed, tmp_path / "b.onnx")
    page = show("compare", first, second, "--input", "random", status=1)
    expect(page.locator("header.bad h1")).to_contain_text("'mixed_node'")
    expect(page.locator("#legend")).to_contain_text("under 20 dB")
    page.locator("#errors svg").hover()
    expect(page.locator("#errors output")).to_contain_text("so far")


def test_two_engines_have_a_graph_too(show, tmp_path):
    engine = compile_engine(save_model(small_network(), tmp_path / "a.onnx"), tmp_path / "a.engine")
    page = show("compare", engine, engine, "--input", "random")
    page.fill("#search", "Conv+relu")
    expect(page.locator("#details")).to_contain_text("exact")


def test_obstacles_lead_to_their_nodes(show, tmp_path):
    model = save_model(
        build_model("(float[1,4] x) => (float[1,4] y)", "a = Relu (x) y = Frobnicate (a)"), tmp_path / "m.onnx"
    )
    page = show("check", model, "--target", "tensorrt-8.5", status=1)
    expect(page.locator("h1")).to_contain_text("1 obstacle")
    expect(page.locator("#findings")).to_contain_text("Repair")
    page.locator("#findings").get_by_role("button", name="y_node").click()
    expect(page.locator("#details")).to_contain_text("Frobnicate")
    expect(page.locator("#legend")).to_contain_text("stays on the host")


def test_vta_has_its_timeline(show, compiling, tmp_path):
    page = show(*compiling(), "--target", "vta-pynq")
    assert page.locator("#timeline .span").count() == len(
        edgewise_json("inspect", tmp_path / "out")["estimate"]["layers"]
    )
    assert page.locator("#timeline .bars").count() == 3
    page.fill("#search", "active_node")
    expect(page.locator("#details")).to_contain_text("Runs onVTA")
    expect(page.locator("thead")).to_contain_text("Time, modelled")
    expect(page.locator("thead")).not_to_contain_text("Own SQNR")
    places = "".join(page.locator("td:nth-child(3)").all_text_contents())
    assert re.fullmatch("(CPU)+(VTA)+(CPU)+", places)


def test_a_fabric_has_its_floor_plan(show, compiling, tmp_path):
    page = show(*compiling(), "--target", "dataflow-8")
    (context,) = edgewise_json("inspect", tmp_path / "out")["estimate"]["contexts"]
    assert page.locator(".cluster").count() == len(context["clusters"])
    assert page.locator(".controllers button").count() == sum(use["controllers"] for use in context["clusters"])


def test_five_thousand_nodes_make_few_elements(show, tmp_path):
    body = " ".join(f"p{i} = MatMul (v{i}, w) q{i} = Tanh (p{i}) v{i + 1} = Add (q{i}, v{i})" for i in range(1667))
    model = build_model("(float[1,8] v0) => (float[1,8] v1667)", body, {"w": np.eye(8) / 1000})
    page = show("compile", save_model(model, tmp_path / "deep.onnx"), "--calib", "random", "-o", tmp_path / "out")
    assert page.evaluate("document.querySelectorAll('*').length") < 4000
    page.click("#zoom-fit")
    page.fill("#search", "q1600_node")
    expect(page.locator("#details h3")).to_have_text("q1600_node")
    page.locator("#layers .more").click()
    assert page.locator("tbody tr").count() == 400
