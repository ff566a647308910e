"""The check that docs/architecture.md shows is added with no other change."""

import json
import re
from textwrap import dedent

from tests.chat_server import Say
from tests.conftest import REPOSITORY
from tests.project import talk

IMPORTS = """
from pytest_voiceeval import Verdict
from pytest_voiceeval.suite.checks.registry import AnsweredSample, Assessment, check
from pytest_voiceeval.suite.checks.reply import needs_words
"""


def test_a_new_check_is_scored_skipped_gated_and_versioned(project, server):
    page = (REPOSITORY / "docs" / "architecture.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, flags=re.DOTALL)
    project.pytester.makeconftest(IMPORTS + dedent(example))
    project.write_suite(talk("short"), talk("long"), talk("empty"))
    server.script |= {"long": Say("Bonjour et bienvenue. " * 30), "empty": Say("")}
    run = project.pytester.runpytest_subprocess(
        "suites", f"--url={server.url}", "--run-name=R", "--gate=check=reply.length >= 100%"
    )
    run.stdout.fnmatch_lines(["*check=reply.length*fails*1 of 3*1 that it could not read*"])
    info = json.loads((project.run_folder("R") / "run.json").read_text("utf-8"))
    assert info["scorer_versions"]["reply"] == 3
