"""Speaking sentences, ranking takes, and one folder of renders against another."""

import json
import subprocess
import sys

import numpy as np
import pytest

from tests.audio.signals import CALM_TEXT, speech, wav
from tests.speech_server import speech_server

GOOD = wav(speech())
CLIPPED = wav(np.clip(speech() * 12, -1, 1))


@pytest.fixture
def tts():
    with speech_server() as server:
        server.options = ["--tts", "openai/tts-1", "--tts-url", server.url]
        yield server


def write_folder(folder, audio_by_name, **keys):
    folder.mkdir(parents=True)
    rows = []
    for name, content in audio_by_name.items():
        (folder / name).write_bytes(content)
        rows.append({"audio": name, "expected_text": CALM_TEXT, "transcript": CALM_TEXT} | keys)
    (folder / "renders.jsonl").write_text("\n".join(map(json.dumps, rows)))


def voiceeval(*words):
    command = [sys.executable, "-m", "pytest_voiceeval", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("workers", ["0", "2"])
def test_sentences_are_spoken_stored_timed_and_judged(project, tts, workers):
    lines = ["# A comment", "Bonjour, Léa.", "", "Pas ça.", "Bonjour, Léa."]
    (project.path / "lines.fr.txt").write_text("\n".join(lines), "utf-8")
    tts.refused_texts.add("Pas ça.")
    run = project.pytest("--renders", "lines.fr.txt", *tts.options, "-n", workers, "--html=r.html")
    results = project.results()
    assert results.pop("lines.fr.txt::pas-ca")["verdict"] == "error"
    assert sorted(results) == ["lines.fr.txt::bonjour-lea", "lines.fr.txt::bonjour-lea-2"]
    for evidence in (result["evidence"] for result in results.values()):
        assert (project.run_folder() / evidence["report"]["audio_path"]).is_file()
        assert evidence["report"]["language"] == "fr"
        assert 0 < evidence["timing"]["first_audio_s"] <= evidence["timing"]["total_s"]
        assert evidence["stored_audio"] in (project.path / "r.html").read_text("utf-8")
    run.stdout.fnmatch_lines(
        ["The words of 2 of 3 renders went unchecked*", "3 renders: *", "  first audio *"]
    )
    assert voiceeval("report", "--out", "out").returncode in (0, 1)
    assert len(list((project.path / "out" / "clips").iterdir())) == 1


def test_a_voice_that_gives_silence_fails_and_a_slow_one_misses_its_gate(project, tts):
    (project.path / "renders").mkdir()
    (project.path / "renders" / "renders.csv").write_text("text,tone\nHello there.,calm\n")
    tts.answers = [(200, wav(speech() * 0))]
    run = project.pytest("renders", *tts.options, "--gate", "p95 first_audio <= 0.001ms")
    assert project.verdicts() == {"renders/renders.csv::hello-there": "fail"}
    run.stdout.fnmatch_lines(["gate::p95 first_audio fails: it is * over 1 render*"])


def test_a_voice_never_stands_in_for_missing_audio(project, tts):
    (project.path / "renders").mkdir()
    (project.path / "renders" / "renders.csv").write_text("audio,text\ngone.wav,Hello.\n")
    project.pytest("renders", *tts.options).assert_outcomes(failed=1)
    assert tts.requests == []


def test_sentences_need_a_voice_unless_they_lie_beside_audio(project):
    write_folder(project.path / "renders", {"a.wav": GOOD})
    (project.path / "renders" / "sentences.txt").write_text("Hello.\n")
    project.pytest("renders").assert_outcomes(passed=1)
    run = project.pytest("--renders", "hard-sentences/fr")
    assert run.ret == pytest.ExitCode.USAGE_ERROR
    run.stderr.fnmatch_lines(["*has texts and no audio. Add --tts*"])


def test_the_hard_sentences_are_bundled_and_one_can_be_run_again(project, tts):
    tts.refused_texts.add("Oui.")
    run = project.pytest(
        "--renders", "hard-sentences", *tts.options, "-k", "(oui or yes) and not louis"
    )
    assert sorted(project.results()) == [
        "hard-sentences/sentences.en.txt::yes",
        "hard-sentences/sentences.fr.txt::oui",
    ]
    command = next(line[7:] for line in run.outlines if line.startswith("rerun: "))
    again = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert "1 render: 0 pass, 0 review, 0 fail, 1 error" in again.stdout


def test_takes_are_ranked_and_lines_with_no_good_one_are_listed(project):
    stutter = wav(speech(), speech()[::-1][: len(speech()) // 2])
    takes = {"a.wav": stutter, "b.wav": CLIPPED, "c.wav": GOOD}
    write_folder(project.path / "renders" / "one", takes, take_of="one", transcript=None)
    write_folder(project.path / "renders" / "two", dict.fromkeys(takes, CLIPPED), take_of="two")
    run = project.pytest("renders")
    run.stdout.fnmatch_lines(["  one  * one/c  * one/a, one/b", "  two  * two/a (clipping*"])
    (line,) = (project.run_folder() / "render_again.jsonl").read_text().splitlines()
    assert json.loads(line).items() >= {"take_of": "two", "expected_text": CALM_TEXT}.items()


def test_merged_shards_list_only_the_lines_with_no_good_take_in_any(project):
    write_folder(project.path / "renders" / "one", {"a.wav": CLIPPED, "b.wav": GOOD}, take_of="one")
    clipped = dict.fromkeys(["a.wav", "b.wav"], CLIPPED)
    write_folder(project.path / "renders" / "two", clipped, take_of="two")
    write_folder(project.path / "renders" / "lone", clipped)
    for name in "ab":
        project.pytest("renders", "-k", f"{name}.wav", "--run-name", name)
    assert "renders/one/a.wav" in (project.run_folder("a") / "render_again.jsonl").read_text()

    voiceeval("merge", "runs/a", "runs/b", "--out", "runs/all")
    lines = (project.run_folder("all") / "render_again.jsonl").read_text().splitlines()
    listed = sorted(json.loads(line)["audio"] for line in lines)
    assert listed == ["renders/lone/a.wav", "renders/lone/b.wav", "renders/two/a.wav"]

    (project.run_folder("b") / "render_again.jsonl").write_text('{"audio": "rend')
    refused = voiceeval("merge", "runs/a", "runs/b", "--out", "runs/none")
    assert "render_again.jsonl:1: the line is damaged" in refused.stderr
    assert not project.run_folder("none").exists()


def test_files_of_one_name_and_different_lines_are_not_compared(project):
    files = {f"{number}.wav": GOOD for number in range(3)}
    write_folder(project.path / "a", files)
    write_folder(project.path / "tagged", files, expected_text=f"[sigh] {CALM_TEXT.upper()}")
    other = "Your parcel will arrive on Monday, between nine and noon."
    write_folder(project.path / "other", files, expected_text=other, transcript=other)
    assert voiceeval("compare", "a", "tagged").returncode == 0
    compared = voiceeval("compare", "runs/a", "other")
    assert compared.returncode == 2
    assert "The expected text differs for 3 renders" in compared.stderr


def test_two_folders_are_paired_by_name(project):
    write_folder(project.path / "a", {f"{number}.wav": GOOD for number in range(12)})
    worse = {f"{number}.WAV": CLIPPED if number > 1 else GOOD for number in range(12)}
    write_folder(project.path / "b" / "wavs", worse)
    compared = voiceeval("compare", "a", "b", "--json")
    comparison = json.loads(compared.stdout)
    defects = comparison["measures"]["defects"]
    assert (compared.returncode, defects["lines"], defects["regressed"]) == (1, 12, True)
    assert 0 < defects["interval"][0] < defects["change"] < defects["interval"][1]
    assert not comparison["measures"]["word_errors"]["regressed"]
    assert voiceeval("compare", "runs/b", "a").returncode == 0

    run = project.pytest("--renders", "b", "--baseline", "runs/a", "--gate", "mean defects <= 0.1")
    run.stdout.fnmatch_lines(["gate::mean defects fails*", "gate::baseline fails*a regression*"])
    voiceeval("report", "--logs", "runs/a", "runs/b", "--out", "out")
    page = (project.path / "out" / "index.html").read_text("utf-8")
    titles = [part.partition(" ")[0] for part in page.split('<h3 class="pair">')[1:]]
    assert sorted(titles[-2:]) == ["b/wavs/0.WAV", "b/wavs/1.WAV"]
    assert page.partition('<h3 class="pair">')[2].count("<audio controls") == 24
