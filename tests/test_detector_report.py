"""What the reports say of a detector. Its weights are set here, so its every mistake is known."""

import base64
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from pages import in_frames, page, text

from kilonet.graph import Sensor, Target
from kilonet.graph.detection import Detection
from kilonet.graph.detector import detector
from kilonet.graph.geometry import Axis, Geometry
from kilonet.graph.graph import Graph
from kilonet.graph.inputs import StreamInput
from kilonet.graph.ops.conv import Conv
from kilonet.graph.ops.series import Series
from kilonet.passes.streamify import streamify
from kilonet.report.document import report_document
from kilonet.report.json_output import report_json
from kilonet.report.page import report_page
from kilonet.report.plot_data import plot_data
from kilonet.report.summary import summary
from kilonet.report.verdict import judgement
from kilonet.results import event_scores
from kilonet.results.event_runs import LabelledRun
from kilonet.results.measurement import Measurement
from kilonet.results.model_file import BuildSettings, SavedModel
from kilonet.results.record import Diagnosis, Logs, Training

HOP, GAP, PULSES, HALF = 2, 100, 60, 10
MIDDLES = GAP // 2 + GAP * np.arange(PULSES)
SIGNS = np.arange(PULSES) % 2  # a pulse goes up for class 0, and down for class 1
HOSTILE = ("<script>alert(1)</script>", '" onmouseover="x $\\frac{a$ 圧力' + "w" * 150)
PROVEN = Measurement(
    "host", "float32", "m_stream_push", "cc", "", "none", True, "", None, 9, 0, 1, 1
)


def pulse_detector(names, rate):
    """It fires for each pulse, and names it by its sign."""
    sensor = Sensor("x", "g", -1.0, 1.0, 0.0)
    weights = np.broadcast_to([0.0, 2.5, -2.5], (1, 4, 1, 3))
    layer = Conv(Geometry(Axis.each(1), Axis(HOP, 1, 4, HOP, 1, 2)), weights, np.array([5.0, 0, 0]))
    series = Series((sensor.quantity,), HOP, (0.0,), (1.0,))
    head = Detection(Target("event"), names, (50, 60), 0, 3, 2 * HALF)
    return detector(
        StreamInput((sensor,), HOP, rate), series, streamify(Graph.chain([layer])), head
    )


def reported(middles=MIDDLES, classes=SIGNS, names=("up", "down"), rate=50, is_joined=False):
    """The report and the page of a test whose pulses have these labels."""
    model, time = pulse_detector(names, rate), np.arange(GAP * PULSES)
    x = np.exp(-(((time % GAP - GAP // 2) / 5) ** 2)) * (1 - 2 * SIGNS[time // GAP])
    run = LabelledRun(x[:, None].astype(np.float32), middles - HALF, middles + HALF, classes)

    def place(at):
        return event_scores.Place("<b>.csv", at + 2, at, at / rate if rate else None)

    test = event_scores.StreamTest([event_scores.TestStream(run, place, is_joined)], rate)
    checks = (Diagnosis("stuck", "It learnt", "passed", ""),)
    training = Training(data=Logs(), diagnosis=checks).scored(
        event_scores.score_detector(model, test)
    )
    report = report_document(SavedModel(model, BuildSettings("m"), training), PROVEN)
    return report, lambda: report_page(report, plot_data(model, test, training))


def parsed(html):
    return BeautifulSoup(html, "html.parser")


def with_mistakes(**options):
    """The 4th pulse has no label, the 7th the wrong one, and a label at 22 s has no pulse."""
    middles, classes = MIDDLES.copy(), SIGNS.copy()
    classes[6] = 1
    middles, classes = np.insert(middles, 11, 1100), np.insert(classes, 11, 0)
    return reported(np.delete(middles, 3), np.delete(classes, 3), **options)


def test_no_false_event_in_two_minutes_is_not_none_an_hour():
    report, html = reported()
    rows, shown = dict(summary(report)), parsed(html())
    assert judgement(report)[0] == "passed"
    assert "60 of 60 events caught, 100.0 % (94.0 to 100.0)" in rows["Score"]
    assert "0 false events in 2 min: the true rate may be up to 90 an hour" in rows["Score"]
    assert "up to 90 an hour" in text(shown.select_one("#verdict"))
    assert " 0 an hour" not in text(shown) + rows["Score"]
    assert rows["Threshold"] == "down 60 %, up 50 %"
    assert "none was false" in text(shown.select_one("#missed"))
    assert {mark["class"][0] for mark in shown.select(".lane i")} == {"caught"}


def test_each_miss_and_false_event_has_its_file_and_time():
    report, html = with_mistakes()
    rows, shown = dict(summary(report)), parsed(html())
    missed, false = (
        [text(row) for row in table.select("tr")[1:]] for table in shown.select("#missed table")
    )
    assert missed == [
        "<b>.csv 12.98 s, line 651 down up",
        "<b>.csv 21.98 s, line 1101 up (nothing)",
    ]
    assert sorted(round(float(row.split()[1])) for row in false) == [7, 13]
    assert rows["Missed"].splitlines()[0] == "<b>.csv, 12.98 s, line 651: down, taken for up"
    assert "during down" in rows["False"]
    assert "2 false events in 2 min: 60 (7.3 to 220) an hour" in rows["Score"]
    titles = [text(each) for each in shown.select("#missed h4")]
    assert titles == ["down, taken for up", "down, false", "up, missed"]
    assert (
        len(shown.select("#missed .lane i.missed"))
        == len(shown.select("#missed .lane i.false"))
        == 2
    )


def test_the_marks_lie_on_the_pulses_and_so_does_the_probability():
    report, html = reported()
    stretch = parsed(html()).select_one("#stream .stretch")
    labels, events = (
        np.array(
            [
                [float(each.split(":")[1][:-1]) for each in mark["style"].split(";")]
                for mark in lane.select("i")
            ]
        )
        for lane in stretch.select(".lane")
    )
    assert len(labels) == len(events) == 8
    assert events[:, 0] == pytest.approx(labels[:, 0] + labels[:, 1] / 2, abs=0.5)
    x, y = points_of(stretch.select("img")[-1])
    heights = np.interp(events[:, 0], 100 * x / x[-1], 1 - y / 200)
    assert heights.min() > 0.9 > 0.1 > np.median(1 - y / 200)
    assert report.detector.delay == report.model.detection.delay(HOP)


def points_of(image):
    svg = parsed(base64.b64decode(image["src"].partition(",")[2]).decode())
    return np.array([each.split(",") for each in svg.polyline["points"].split()], float).T


def test_a_joined_stream_says_so_wherever_its_figures_stand():
    for is_joined in (True, False):
        report, html = reported(is_joined=is_joined)
        shown = parsed(html())
        parts = [text(shown.select_one(each)) for each in ("#verdict", "#answers", "#stream")]
        assert ["joined" in each for each in (*parts, dict(summary(report))["Score"])] == [
            is_joined
        ] * 4


@pytest.mark.parametrize("seed", range(6))
def test_labels_that_mean_nothing_are_never_green(seed):
    rng = np.random.default_rng(seed)
    shuffled = reported(classes=rng.permutation(SIGNS))[0]
    moved = reported(MIDDLES + rng.integers(-40, 40, PULSES))[0]
    assert judgement(shuffled)[0] == judgement(moved)[0] == "failed"


def test_the_verdict_names_chance_and_a_test_that_shows_nothing():
    assert "no better than chance" in judgement(reported(classes=1 - SIGNS)[0])[1]
    report, html = reported(MIDDLES[:0], SIGNS[:0])
    assert judgement(report) == ("failed", "The events are poor: a stream fires 60 false events")
    assert parsed(html()).select("#stream .lane i.false")
    report, test = reported()[0], reported()[0].training.test
    few = replace(test, overall=replace(test.overall, interval=(0.4, 1.0)))
    tone, headline = judgement(replace(report, training=report.training.scored(few)))
    assert (tone, headline) == (
        "unchecked",
        "The test is too short to show that the model beats chance",
    )


def test_many_classes_get_the_commonest_mistakes_in_place_of_a_matrix(monkeypatch):
    assert parsed(with_mistakes()[1]()).select(".matrix")
    monkeypatch.setattr("kilonet.report.page.MOST_CLASSES_IN_A_MATRIX", 2)
    shown = parsed(with_mistakes()[1]())
    rows = {text(row) for row in shown.select("#answers .words > tr")}
    assert rows == {"down up 1", "up (nothing) 1", "(nothing) down 1"}
    assert not shown.select(".matrix")


def test_without_a_rate_nothing_is_given_in_time():
    report, html = with_mistakes(rate=None)
    said = text(parsed(html()).main) + " ".join(dict(summary(report)).values())
    assert "2 false events in 6,000 samples" in said
    assert not re.search(r"an hour|\d s\b", said)


def test_report_json_has_the_timing_the_thresholds_and_the_score():
    found = json.loads(json.dumps(report_json(with_mistakes()[0])))
    layer = {"kind": "convolution", "taps": 4, "dilation": 1, "outputs": 3, "weights": 12}
    assert found["detector"]["layers"] == [layer]
    assert found["detector"]["thresholds"] == {"up": 50, "down": 60}
    assert (found["detector"]["hop"], found["detector"]["receptive_field"]) == (HOP, 4)
    assert [found["test"]["overall"][key] for key in ("events", "caught", "false_events")] == [
        60,
        58,
        2,
    ]


def test_users_text_stays_text_and_the_page_fits_a_phone():
    Path("report.html").write_text(with_mistakes(names=HOSTILE)[1](), "utf-8")
    shown = page(".")
    assert not shown.select("script, [onmouseover], #missed b")
    assert {text(each) for each in shown.select(".lane span")} == set(HOSTILE)
    for frame in in_frames([Path("report.html")]):
        assert frame["overflow"] == 0, frame
        assert min(frame["pictures"]) >= 150, frame
