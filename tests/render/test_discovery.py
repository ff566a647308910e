import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_voiceeval.render.descriptions import Description
from pytest_voiceeval.render.discovery import find_renders
from pytest_voiceeval.render.judging import judge_render
from pytest_voiceeval.results import Result
from tests.audio.signals import CALM_TEXT, speech, wav
from tests.conftest import REPOSITORY

DESCRIBED = Description(expected_text="Oui, à 14:30", transcript="no", target_arousal=0.4)
CSV = 'audio,expected_text,transcript,target_arousal\ntakes/été.wav,"Oui, à 14:30",no,0.4\n'
KEYS = "expected_text: Oui, à 14:30\ntranscript: no\ntarget_arousal: 0.4\n"


@pytest.fixture
def folder(tmp_path):
    def folder(files, encoding="utf-8"):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(wav(speech()) if content is None else content.encode(encoding))
        return find_renders(tmp_path)

    return folder


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("takes/été.yaml", KEYS, "utf-8"),
        ("takes/Été.wav.YML", KEYS.replace("\n", "\r\n").replace("0.4", "0,4"), "utf-16"),
        ("renders.yaml", "- audio: takes/été.wav\n  " + KEYS.replace("\n", "\n  "), "cp1252"),
        (
            "renders.yaml",
            "shared: &s {transcript: no, target_arousal: .4}\nrenders:\n"
            "- {<<: *s, audio: takes/été.wav, Expected Text: 'Oui, à 14:30'}",
            "utf-8",
        ),
        (
            "renders.jsonl",
            '\n{"AUDIO": "takes\\\\été.wav", "expected_text": "Oui, à 14:30", '
            '"transcript": "no", "target_arousal": 0.4, "language": null}\n',
            "utf-8-sig",
        ),
        ("renders.csv", CSV, "utf-8-sig"),
        ("renders.csv", CSV.replace("été.wav", "E\u0301TE\u0301.WAV"), "utf-8"),
        (
            "RENDERS.CSV",
            "sep=;\r\nAudio takes;;;\r\n;;;\r\nAudio;Expected text;Transcript;Target-Arousal;\r\n"
            "takes\\été.wav;Oui, à 14:30;no;0,4;\r\n;;;;\r\n",
            "cp1252",
        ),
        ("renders.csv", CSV.replace(",", "\t").replace("Oui\t", "Oui,"), "utf-16"),
    ],
)
def test_descriptions_as_people_save_them(folder, tmp_path, name, content, encoding):
    (subject,) = folder({"takes/été.wav": None, name: content}, encoding)
    assert (subject.error, subject.description) == (None, DESCRIBED)
    assert (subject.path, subject.name) == (tmp_path / "takes" / "été.wav", "render")
    assert find_renders(subject.path, tmp_path) == [subject]


TEXT = 'She said "go", at 2 p.m.'
NEMO = {"duration": 1.5, "text": TEXT, "label": "sad", "offset": 0.0}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("metadata.csv", f"a.1|She said 2|{TEXT}\n"),
        ("metadata.csv", f"a.1|{TEXT}|\n\n"),
        ("metadata.csv", f"wavs/a.1.wav|ada|{TEXT}"),
        ("metadata.csv", f"audio_file|text|speaker_name\nwavs/a.1.wav|{TEXT}|ada"),
        ("metadata.csv", 'file_name,transcription\nwavs/a.1.wav,"She said ""go"", at 2 p.m."'),
        ("metadata.jsonl", json.dumps({"file_name": "wavs/a.1.wav", "transcript": TEXT})),
        ("val.json", json.dumps({"audio_filepath": "wavs/a.1.wav", **NEMO})),
        ("manifest.json", json.dumps({"audio_filepath": "/gone/tts/wavs/a.1.wav", **NEMO})),
        ("manifest.jsonl", json.dumps({"audio": "wavs/a.1.wav", "text": TEXT, "label": "good"})),
        ("wavs/a.1.txt", f"{TEXT}\r\n"),
        ("wavs/A.1.LAB", TEXT.replace(", ", ",\n")),
        ("wavs/a.1.normalized.txt", TEXT),
        ("wavs/render_plan.json", json.dumps({"plan": {"chunks": [{"text": TEXT}]}})),
    ],
)
def test_the_layouts_that_teams_have(folder, tmp_path, name, content):
    (subject,) = folder({"wavs/a.1.wav": None, name: content, "metadata.json": "{}"})
    assert (subject.error, subject.path) == (None, tmp_path / "wavs" / "a.1.wav")
    described = subject.description
    assert (described.expected_text, described.transcript) == (TEXT, None)
    assert described.target_label is None


@pytest.mark.parametrize(
    "files",
    [
        {"metadata.csv": "a|Hello there\ngone|Hello again"},
        {"a.txt": "Hello there", "gone.txt": "Hello again", "README.txt": "Notes"},
    ],
)
def test_a_text_whose_audio_is_missing_fails(folder, files):
    verdicts = [judge_render(subject, "id").verdict for subject in folder({"a.wav": None} | files)]
    assert verdicts == ["review", "fail"]


def test_a_json_manifest_may_hold_an_escaped_emoji(folder):
    text = "Well done 😀, says C:\\ud83d\\ude00"
    manifest = json.dumps([{"audio": "a.wav", "text": text}], indent=1)
    (subject,) = folder({"a.wav": None, "renders.json": manifest})
    assert subject.description.expected_text == text


def test_a_sidecar_is_completed_by_a_text_and_its_reference_is_no_render(folder):
    sidecar = "tone: calm_precise\nreference_audio: voice.wav"
    (subject,) = folder({"a.wav": None, "voice.wav": None, "a.txt": "Hello", "a.yaml": sidecar})
    described = subject.description
    assert (described.expected_text, described.target_label) == ("Hello", "calm_precise")


def test_a_folder_of_chatterboxs_server(folder):
    chunks = [{"text": "One.", "pause_after_ms": 250}, {"text": "Two.", "pause_after_ms": 0}]
    receipt = {
        "plan": {"chunks": chunks, "completion_cue": "Done."},
        "applied_controls": [{"requested": {"tone": "grief_safe"}}],
    }
    names = ("chunk_01_neutral", "chunk_02_satisfied", "finished_response", "response_complete")
    files = {f"{name}.wav": None for name in names} | {"render_plan.json": json.dumps(receipt)}
    described = [subject.description for subject in folder(files)]
    assert [each.expected_text for each in described] == [
        "One.",
        "Two.",
        "One. Two. Done.",
        "Done.",
    ]
    assert {each.target_label for each in described} == {"grief_safe"}
    assert described[2].render_plan[0].pause_after_ms == 250


def test_nothing_is_dropped(folder):
    row = json.dumps({"audio": "good.wav", "expected_text": CALM_TEXT, "transcript": CALM_TEXT})
    subjects = folder(
        {
            "renders.jsonl": f'{{"audio": "gone.wav"}}\n{{broken\n{{"language": "en"}}\n{row}\n',
            "good.wav": None,
            "bare.wav": None,
            "orphan.yaml": "expected_text: Hello",
            "video.m4a": "not decodable",
            "._good.wav": "left by macOS",
            "notes.txt": "not a render",
        }
    )
    assert [(s.path.name, s.name, judge_render(s, "id").verdict) for s in subjects] == [
        ("bare.wav", "render", "review"),
        ("good.wav", "render", "pass"),
        ("orphan.yaml", "render", "fail"),
        ("renders.jsonl", "gone.wav", "fail"),
        ("renders.jsonl", "line-2", "error"),
        ("renders.jsonl", "line-3", "error"),
        ("video.m4a", "render", "fail"),
    ]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", "language: en\nexpected_txt: Hi", "a.yaml:2: `expected_txt` is not a key"),
        ("a.yaml", "emotion: sad", "Did you mean `target_label`?"),
        ("a.yaml", "label: sad", "Did you mean `target_label`?"),
        ("a.yaml", "language: en\ntarget_arousal: 7", "a.yaml:2: `target_arousal` must be"),
        ("a.yaml", "language: en\ntarget_label: xyzzy", 'a.yaml:2: the target label "xyzzy"'),
        ("a.yaml", "target_valence: high", "must be a number"),
        ("a.yaml", "transcript: Hi\ntranscript: Ho", "`transcript` is given twice"),
        ("a.yaml", "expected_text: [laugh] Hi", "in quotes"),
        ("a.yaml", "render_plan: gone.json", "gone.json: does not exist"),
        ("a.yaml", "render_plan: [{pause_after_ms: soon}]", "must be milliseconds"),
        ("a.yaml", BOMB, "over the limit"),
        ("a.yaml", "[" * 150 + "]" * 150, "100 levels"),
        ("renders.csv", "audio,expected_text\na.wav,Hello, you", "renders.csv:2: has 3 cells"),
        ("renders.csv", 'audio,expected_text\na.wav,"Hello', "renders.csv:2: is not valid CSV"),
        ("renders.csv", "file,expected_text\na.wav,Hi", "Did you mean `audio`?"),
        ("renders.csv", "a.wav,Hello", "no header row"),
        (
            "renders.csv",
            "audio,transcript\na.wav,Hi\na.wav,Ho",
            "already described at renders.csv:2",
        ),
        ("renders.yaml", "", "has no rows"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_description_is_an_error_with_its_place(folder, name, content, message):
    results = [judge_render(subject, "id") for subject in folder({"a.wav": None, name: content})]
    (error,) = [result for result in results if result.verdict == "error"]
    assert message in error.checks[0].detail


def test_other_keys_are_listed_and_a_yaml_plan_is_no_sidecar(folder):
    (subject,) = folder(
        {
            "a.wav": None,
            "a.yaml": "speaker: Ada\nrender_plan: plan.yaml",
            "plan.yaml": "- text: Hello\n  pause_after_ms: 0",
        }
    )
    result = judge_render(subject, "id")
    assert result.verdict == "review"
    assert ("ignored keys", "speaker") in result.context


@given(
    st.sampled_from(["a.yaml", "renders.yaml", "renders.jsonl", "renders.csv"]),
    st.lists(st.sampled_from([*'\n,;"{}[]:-*&<\0 \\', ": ", "audio", "a.wav", "render_plan"])),
)
def test_any_text_gives_subjects_with_unique_ids(tmp_path_factory, name, fragments):
    root = tmp_path_factory.mktemp("renders")
    (root / name).write_text("".join(fragments), encoding="utf-8")
    subjects = find_renders(root)
    assert len({(subject.path, subject.name) for subject in subjects}) == len(subjects) > 0
    assert all(judge_render(subject, "id").verdict in ("fail", "error") for subject in subjects)


def test_the_examples_pass_and_their_results_survive_json():
    subjects = find_renders(REPOSITORY / "renders")
    assert len(subjects) == 4
    for subject in subjects:
        result = judge_render(subject, subject.path.name)
        assert result.verdict == result.evidence.report.verdict == "pass"
        assert result.labels == {"language": "en"}
        stored = json.dumps(result.to_dict(), allow_nan=False)
        assert Result.from_dict(json.loads(stored)) == result
        assert len(stored) < 7000


def test_finding_renders_does_not_import_numpy():
    program = (
        "import sys, pathlib\n"
        "from pytest_voiceeval.render.discovery import find_renders\n"
        "from pytest_voiceeval.providers import asr, emotion\n"
        "assert find_renders(pathlib.Path('renders')) and 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=REPOSITORY, check=True)
