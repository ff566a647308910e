"""pytest-html's page, as a real browser builds it."""

import os
import re
import shutil
import subprocess

import pytest

from tests.chat_server import Say, voice
from tests.conftest import REPOSITORY
from tests.project import appointment, talk

HOSTILE = "</dd><img src=x onerror=\"document.title='run'+'ning'\">"


def shown(project, page):
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    quiet = "background-networking component-update sync gpu quic".split()
    flags = [f"--disable-{name}" for name in quiet] + ["--headless", "--no-first-run"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [chromium, *flags, f"--user-data-dir={project.path / 'browser'}", "--dump-dom"]
    url = f"{(project.path / page).as_uri()}?collapsed="
    done = subprocess.run([*command, url], capture_output=True, encoding="utf-8", timeout=120)
    return re.sub(r'data-jsonblob="[^"]*"', "", done.stdout)


def test_all_three_kinds_show_and_hostile_text_stays_text(project, server):
    project.write_suite(talk("fine"), talk("unsure"), appointment(f"id{HOSTILE}", family=HOSTILE))
    server.script = {"unsure": Say("Allez en salle douze."), f"id{HOSTILE}": Say(HOSTILE)}
    for name in ("renders", "personas"):
        shutil.copytree(REPOSITORY / name, project.path / name)
    shutil.copy(project.path / "renders/calm.wav", project.path / "renders/<img src=x>.wav")
    project.run("renders", "personas", "--html=out/report.html", "-n", "2", "--min-pass", "0.3")

    page = shown(project, "out/report.html")

    assert '<title id="head-title">report.html</title>' in page
    assert not re.search(r"<img src=\"x", re.sub(r'title="[^"]*"', "", page))
    assert "&lt;img src=x onerror" in page
    verdicts = re.findall(r'col-verdict"><span class="ve-(\w+)', page)
    assert (verdicts.count("fail"), verdicts.count("review"), len(verdicts)) == (1, 4, 41)
    assert page.count("<svg") >= 5
    assert "gate::min-pass holds" in page
    assert "personas/front-desk" in page
    players = re.findall(r'<audio [^>]*src="([^"%]+)"', page)
    assert len(players) == 10
    assert all((project.path / "out" / source).is_file() for source in players)


def test_embedded_audio_is_capped_and_goes_to_failures(project, server):
    project.write_suite(*(appointment(f"s{n}") for n in range(30)), talk("fine"))
    server.script = {
        f"s{n}": Say("Bonjour à vous, prenez place.", [], voice(10)) for n in range(30)
    }
    project.run("--html=report.html", "--self-contained-html")
    page = (project.path / "report.html").read_text("utf-8")
    assert 10 < page.count("data:audio/") < 60
    assert len(page) < 9_000_000
