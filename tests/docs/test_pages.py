import re

import pytest

from pytest_voiceeval.cli import main
from tests.conftest import REPOSITORY
from tests.docs.manual import PAGES, name_of


def without_examples(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", without_examples(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", without_examples(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (REPOSITORY / "README.md").read_text("utf-8")
    pages = [name_of(page) for page in REPOSITORY.glob("docs/*.md")]
    assert [page for page in pages if f"]({page})" not in readme] == []


def test_the_reference_lists_every_command_with_its_options(capsys):
    def help_of(*command):
        with pytest.raises(SystemExit):
            main([*command, "--help"])
        return capsys.readouterr().out

    def options_in(text):
        return set(re.findall(r"(?<![\w-])--[a-z-]+", text)) - {"--help"}

    page = (REPOSITORY / "docs" / "reference.md").read_text("utf-8")
    rows = dict(re.findall(r"(?m)^\| \[`voiceeval ([a-z ]*[a-z])[^|]*\| (.*) \|$", page))
    commands = re.findall(r"(?m)^    ([a-z]+) ", help_of())
    assert {name.split()[0] for name in rows} == set(commands)
    for name, row in rows.items():
        usage = help_of(*name.split()).partition("\n\n")[0]
        assert options_in(row) == options_in(usage), name
