import shutil

import pytest

from tests.chat_server import Say
from tests.conftest import REPOSITORY
from tests.project import talk

IDS = [f"é{number}" for number in range(8)]


@pytest.fixture
def everything(project, server):
    """The arguments for samples, one of which fails, with renders and a persona."""
    project.write_suite(*map(talk, IDS))
    server.script = {"é3": Say("Hello, how can I help you? ☺")}
    shutil.copytree(REPOSITORY / "renders", project.path / "renders")
    shutil.copytree(REPOSITORY / "personas" / "conteuse", project.path / "personas" / "conteuse")
    return ["renders", "personas", "--min-pass", "70%"]


def failed_ids(project):
    return [name for name, verdict in project.verdicts().items() if verdict in ("fail", "error")]


@pytest.mark.parametrize("plugin", ["xdist", "html", "cacheprovider"])
def test_our_neighbours_can_be_switched_off(project, everything, plugin):
    assert project.run(*everything, "-p", f"no:{plugin}").ret == 0
    assert failed_ids(project) == ["é3"]


def test_a_locale_that_is_not_utf_8(project, everything, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    # pytest and its plugins are warned too, so only our own modules count.
    monkeypatch.setenv("PYTHONWARNDEFAULTENCODING", "1")
    project.pytester.makeini("[pytest]\nfilterwarnings = error::EncodingWarning:pytest_voiceeval")
    assert project.run(*everything, "--html=report.html", "-v").ret == 0
    assert failed_ids(project) == ["é3"]
    assert "☺" in project.cases()["%C3%A93"].text


@pytest.mark.parametrize("workers", ["0", "2"])
def test_beside_asyncio_coverage_and_random_order(project, server, everything, workers):
    for name in ("pytest_asyncio", "pytest_cov", "pytest_randomly"):
        pytest.importorskip(name)
    project.pytester.makepyfile(test_own="async def test_own():\n    assert True")
    others = ["--asyncio-mode=auto", "--cov=test_own", "--randomly-seed=7"]
    assert project.run("test_own.py", *everything, *others, "-n", workers).ret == 0
    assert failed_ids(project) == ["é3"]
    assert server.asked_ids() == IDS
    assert project.outcomes()["test_own"] == "pass"
    assert [name for name in project.verdicts() if name in IDS] != IDS
