"""The pages of `verify` and `evaluate`, as headless Chromium shows them."""

import json
import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from joblib import parallel_config
from needs import require_tool
from playwright.sync_api import sync_playwright

from lrac_deploy.audio import at_level
from lrac_deploy.cli.main import main
from lrac_deploy.errors import InputError
from lrac_deploy.evaluate.metrics import NotMeasured
from lrac_deploy.evaluate.results import Evaluation, FileScores, Group, MetricInfo
from lrac_deploy.export.bundle import MODEL, Bundle
from lrac_deploy.quantize.calibrate import calibration_clips
from lrac_deploy.quantize.diagnosis import diagnose
from lrac_deploy.report import write_evaluation, write_verification
from lrac_deploy.verify.gates import Gates
from lrac_deploy.verify.parity import Parity
from lrac_deploy.verify.pipeline import verify

MARKUP = "<img src=x onerror=\"document.title='ran'\"> & {{ 7 * 7 }} '" + "w" * 90
METRICS = {
    "pesq": MetricInfo("PESQ", True),
    "mel": MetricInfo("Mel loss", False),
    "mos": MetricInfo("MOS", True),
}
DECODED = """async players => Promise.all(players.map(async player => {
    await player.play();
    player.pause();
    const bytes = Uint8Array.from(atob(player.src.split(",")[1]), letter => letter.charCodeAt(0));
    const decoded = await new OfflineAudioContext(1, 1, 8000).decodeAudioData(bytes.buffer);
    return Array.from(decoded.getChannelData(0));
}))"""


@pytest.fixture(scope="module")
def browser():
    require_tool("chromium")
    arguments = ["--disable-gpu", "--autoplay-policy=no-user-gesture-required"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)


@contextmanager
def opened(browser, path):
    """On a phone's screen. Whatever the test, the page asks for nothing, shows its images, and fits."""
    page, requests, complaints = browser.new_page(viewport={"width": 320, "height": 640}), [], []
    page.context.set_offline(True)
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(path.as_uri())
    yield page
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert not complaints and not page.locator("script").count() and page.title() != "ran"
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100)")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.close()


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for name, samples in zip((MARKUP, "plain"), calibration_clips(None, 8000), strict=False):
        soundfile.write(folder / f"{name}.wav", at_level(samples[:12000], -26), 8000)
    return folder


@pytest.fixture(scope="module")
def verified(tiny_bundle, clips):
    """Over one budget. DNSMOS would take most of the time, and is another test's business."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        patch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "/nonexistent")
        patch.setattr("lrac_deploy.evaluate.metrics.Dnsmos.score", lambda _, samples, rate: samples.std())
        with parallel_config("sequential"):
            return verify(tiny_bundle, clips, Gates(max_latency_ms=0.5))


def test_a_verification_shows_its_figures(browser, verified, tiny_bundle, tmp_path):
    write_verification(verified, tmp_path / "report.html")
    checks = {(check.group, check.metric): check for check in verified.checks}
    with opened(browser, tmp_path / "report.html") as page:
        assert page.inner_text("#verdict") == "FAIL" and "budget latency" in page.inner_text("#problems")
        assert page.locator(".check").count() == len(checks)
        assert page.inner_text(".absent").startswith("UTMOS not measured")

        for title, metric in ("Latency", "latency"), ("receive side", "receive-mflops"):
            row, check = page.locator(".budget", has_text=title), checks["budget", metric]
            bar, limit = row.locator("i").bounding_box(), row.locator(".limit").bounding_box()
            at_limit = limit["x"] + limit["width"] / 2 - bar["x"]
            assert bar["width"] == pytest.approx(at_limit * check.value / check.maximum, abs=3)

        means = checks["c", "pesq"].details["by_kbps"]["32"]
        cells = page.locator(".comparison").first.locator("tr", has_text="32 kbps").locator("td")
        assert cells.nth(0).inner_text().split() == [f"{means['float']:.3f}"]
        assert cells.nth(1).inner_text().split() == [
            f"{means['c']:.3f}",
            f"{means['c'] - means['float']:+z.3f}",
        ]

        heard = np.concatenate([clip.samples for clip in verified.worst_clips])
        first = diagnose(tiny_bundle.codec, tiny_bundle.quantization, heard)[0]
        name, _, added, *_ = page.locator(".layers tr").nth(1).inner_text().split()
        assert (f"encoder.{name}", added) == (first["name"], f"{first['added_error_db']:.0f}")

        assert MARKUP in page.inner_text("#clips") and page.locator("img").count() == 6
        worst = verified.worst_clips[0]
        played = page.locator("#clips .card").first.locator("audio").evaluate_all(DECODED)
        coded = [
            np.concatenate(
                list(tiny_bundle.backend(name).resynthesize([worst.samples], int(worst.kbps) // 8))
            )
            for name in ("float", worst.backend)
        ]
        np.testing.assert_allclose(played, [worst.samples, *coded], atol=1e-4)


def test_the_json_names_the_worst_clips_without_their_audio(verified):
    clips = json.loads(verified.json())["worst_clips"]
    losses = [clip["float_pesq"] - clip["pesq"] for clip in clips]
    assert len(clips) == 2 and losses == sorted(losses, reverse=True) and "samples" not in clips[0]


def test_silent_output_is_the_worst_and_a_clip_without_speech_the_least():
    parity, silent, no_speech = Parity.__new__(Parity), NotMeasured("silent"), NotMeasured("no speech")
    pairs = [(no_speech, no_speech), (3, 2.9), (3, 3.1), (3, silent), (1.5, 1), (3, 3)]
    parity.names = list("abcdef")
    parity.clips = [{("float", "pesq", 6): wanted, ("c", "pesq", 6): got} for wanted, got in pairs]
    worst = parity.worst_clips((name, np.full(1, number)) for number, name in enumerate(parity.names))
    assert [(clip.name, clip.samples[0]) for clip in worst] == [("d", 3), ("e", 4), ("b", 1), ("f", 5)]
    assert (worst[0].pesq, worst[0].not_scored) == (None, "silent")


def test_a_damaged_bundle_still_gets_its_page(tiny_bundle, tmp_path):
    folder = shutil.copytree(tiny_bundle.path, tmp_path / "bundle")
    (folder / MODEL).write_bytes(b"")
    write_verification(verify(Bundle(folder)), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert 'id="verdict">FAIL' in page and f"changed or missing: {MODEL}" in page


def evaluation(audio, count):
    """Two systems at two rates. The higher a file's number, the worse it is; the last has no PESQ."""
    groups = []
    for system, kbps in ("float", 1), ("c", 1), ("float", 6), ("c", 6):
        files = [
            FileScores(
                f"{number} {MARKUP}", audio, audio, {"pesq": 2 + kbps / 6 - number / count, "mel": number}
            )
            for number in range(count - 1)
        ]
        files.append(FileScores("odd \udcff\0" + "n" * 5000, audio, None, {}, {"pesq": MARKUP}))
        mean = {"pesq": 1.5 + kbps / 6 - 0.25 * (system == "c"), "mel": -1.0}
        intervals, scored = {"pesq": (1.0, 3.0)}, dict.fromkeys(mean, count - 1)
        groups.append(Group(system, "clean", kbps, mean, intervals, scored, {"mos": "no weights"}, files))
    return Evaluation(MARKUP, {"float": "the float model", "c": MARKUP}, METRICS, groups)


def test_an_evaluation_shows_its_scores_and_its_gaps(browser, clips, tiny_bundle, tmp_path):
    write_evaluation(evaluation(clips / "plain.wav", 10), tmp_path / "report.html", tiny_bundle)
    with opened(browser, tmp_path / "report.html") as page:
        assert page.inner_text("#verdict") == "INCOMPLETE" and MARKUP in page.inner_text("header")
        row = page.locator(".comparison").first.locator("tr", has_text="clean, 6 kbps")
        assert row.locator("td").nth(1).inner_text().splitlines() == [
            "2.250",
            "1.00 to 3.00",
            "-0.250",
            "9 of 10 files",
        ]
        assert page.inner_text(".absent") == "MOS not measured no weights"
        assert [name.split()[0] for name in page.locator("#clips h3").all_inner_texts()] == [
            "8",
            "7",
            "6",
            "5",
        ]
        assert page.locator("#clips .card").first.locator("figcaption b").all_inner_texts() == [
            "Reference",
            "float",
            "c",
        ]
        assert page.locator("audio").evaluate_all("all => all.map(each => each.error)") == [None] * 12
        assert page.locator("#unscored li").count() == 4
        assert page.locator(".budget").count() >= 3 and page.locator(".layers").count() == 2


def test_a_page_does_not_grow_with_the_files_or_their_length(tmp_path):
    sizes = []
    for seconds, count in (11, 30), (60, 5000):
        soundfile.write(
            tmp_path / "noise.wav", np.random.default_rng(0).normal(0, 0.3, seconds * 24000), 24000
        )
        result = evaluation(tmp_path / "noise.wav", count)
        result.groups[0].files[:] = [
            replace(file, not_scored={"mel": "no"}) for file in result.groups[0].files
        ]
        write_evaluation(result, tmp_path / "report.html")
        sizes.append((tmp_path / "report.html").stat().st_size)
    assert sizes[1] < 1.001 * sizes[0] < 10e6


def test_where_lower_is_better_the_highest_is_worst_and_lost_audio_is_named(tmp_path):
    result = replace(evaluation(tmp_path / "gone.wav", 10), metrics=dict(reversed(METRICS.items())))
    write_evaluation(result, tmp_path / "report.html")
    clips = (tmp_path / "report.html").read_text("utf-8").partition('id="clips"')[2]
    assert clips.partition("<h3>")[2].startswith("8 ") and "gone.wav: No such file" in clips


def test_verify_replaces_only_its_own_files(verified, tmp_path, capsys):
    def refusal(*options):
        assert main(["verify", "nowhere", *options]) == 2
        return capsys.readouterr().err

    path = tmp_path / "output"
    for option, ours, theirs in (
        ("--json", verified.json(), "{}"),
        ("--junit", verified.junit(), "<testsuites>"),
    ):
        path.write_text(ours)
        assert "is not a bundle" in refusal(option, str(path))
        path.write_text(theirs)
        assert "from verify" in refusal(option, str(path))
    assert "different files" in refusal("--json", str(path), "--report", str(path))


def test_only_a_report_is_replaced(tmp_path, capsys):
    result, path = evaluation(None, 2), tmp_path / "index.html"
    path.write_text("<!doctype html>\n<p>Mine")
    with pytest.raises(InputError, match="is not a report"):
        write_evaluation(result, path)
    assert main(["verify", "no bundle is even opened", "--report", str(path)]) == 2
    assert "is not a report" in capsys.readouterr().err and path.read_text().endswith("Mine")
    path.unlink()
    write_evaluation(result, path)
    write_evaluation(replace(result, data="the second"), path)
    assert "the second" in path.read_text("utf-8")
