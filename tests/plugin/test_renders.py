import shutil
import subprocess

import pytest

from tests.chat_server import audio_file, voice
from tests.conftest import REPOSITORY


@pytest.fixture
def takes(project):
    """One render for each verdict, beside the four bundled ones."""

    def takes(name="renders"):
        folder = shutil.copytree(REPOSITORY / "renders", project.path / name)
        shutil.copy(folder / "calm.wav", folder / "undescribed.wav")
        (folder / "silent.wav").write_bytes(audio_file(voice(level=0)))
        shutil.copy(folder / "calm.wav", folder / "typo.wav")
        (folder / "typo.yaml").write_text("expected_txt: Hello\n")
        (folder / "more").mkdir()
        (folder / "more" / "renders.csv").write_text("audio;expected_text\ngone.wav;Hello\n")
        return folder

    return takes


def test_a_reference_that_no_model_heard_is_said_to_be_unchecked(project):
    folder = shutil.copytree(REPOSITORY / "renders", project.path / "renders")
    shutil.copy(folder / "calm.wav", folder / "copy.wav")
    (folder / "copy.yaml").write_text("reference_audio: calm.wav\n")
    project.pytest("renders").stdout.fnmatch_lines(["Each reference_audio went unchecked.*"])
    project.pytest("renders/calm.wav").stdout.no_fnmatch_line("*reference_audio*")


@pytest.mark.parametrize("workers", ["0", "2"])
def test_each_file_is_a_test_and_missing_audio_fails(project, takes, workers):
    takes()
    run = project.pytest("renders", "-n", workers)
    assert run.parseoutcomes() == {"passed": 4, "review": 1, "failed": 2, "errors": 1}
    assert (
        project.verdicts().items()
        >= {
            "renders/calm.wav::render": "pass",
            "renders/undescribed.wav::render": "review",
            "renders/silent.wav::render": "fail",
            "renders/more/renders.csv::gone.wav": "fail",
            "renders/typo.wav::render": "error",
        }.items()
    )
    run.stdout.fnmatch_lines(["*expected_txt*", "*= REVIEW =*", "renders/undescribed.wav::render"])


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        (["renders/calm.wav::render"], 1),
        (["renders/breathe.flac"], 1),
        (["renders/calm.yaml"], 1),
        (["renders/renders.csv"], 3),
        (["renders", "-m", "render", "-k", "calm or goodbye"], 2),
    ],
)
def test_selecting(project, takes, arguments, count):
    takes()
    project.pytest(*arguments).assert_outcomes(passed=count)


def test_verbose_lines_show_node_ids_that_can_be_pasted(project, takes):
    takes()
    run = project.pytest("renders/calm.wav", "-v")
    run.stdout.fnmatch_lines(["renders/calm.wav::render PASSED*"])


def test_a_checks_rate_counts_the_renders_without_its_fault(project, takes):
    takes()
    brief = project.pytest("renders")
    brief.stdout.fnmatch_lines(["  quality.weak_signal * 5/6 *", "  * checks with no fault (-v)"])
    brief.stdout.no_fnmatch_line("  quality.clipping *")
    run = project.pytest("renders", "-v")
    run.stdout.fnmatch_lines(["  quality.clipping * 5/5 *"])
    run.stdout.fnmatch_lines(["  quality.duration * 4/4 *"])
    run.stdout.fnmatch_lines(["  render.audio * 6/7 *"])


def test_a_folder_under_any_name_and_its_rerun_commands(project, takes):
    takes("take 2")
    assert project.pytest("take 2").ret == pytest.ExitCode.NO_TESTS_COLLECTED
    run = project.pytest("--renders", "take 2")
    commands = [line[7:] for line in run.outlines if line.startswith("rerun: ")]
    assert len(commands) == 3
    for command in commands:
        again = subprocess.run(command, shell=True, capture_output=True, text=True)
        assert again.returncode == 1
        assert "1 render: 0 pass" in again.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--renders", "absent"], "*--renders absent: no such folder*"),
        (["--renders", "hard-sentences/xx"], "*the languages are en, fr.*"),
        (["--renders", "empty"], "*there is no audio in that folder*"),
        (["renders", "--asr", "siri"], "*is not a recogniser*"),
    ],
)
def test_usage_errors(project, takes, arguments, message):
    takes()
    (project.path / "empty").mkdir()
    run = project.pytest(*arguments)
    assert run.ret == pytest.ExitCode.USAGE_ERROR
    run.stderr.fnmatch_lines([message])


def test_a_project_that_lives_under_a_folder_called_renders_is_left_alone(project, monkeypatch):
    tests = project.path / "renders" / "app" / "tests"
    tests.mkdir(parents=True)
    (tests / "fixture.wav").write_bytes(b"")
    (tests / "test_app.py").write_text("def test_app(): pass")
    monkeypatch.chdir(tests.parent)
    for arguments in ([], ["tests"], ["tests/test_app.py"]):
        project.pytest(*arguments).assert_outcomes(passed=1)
