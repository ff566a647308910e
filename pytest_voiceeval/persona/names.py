"""The names of a persona's test items and files, which is all that collection imports."""

from pathlib import Path

DIMENSION_NAMES = (
    "Soul",
    "Body",
    "Faculty",
    "Skill",
    "Evolution",
    "Economy",
    "Vitality",
    "Social",
    "Rhythm",
)
CONSTITUTION = "Constitution"
OVERALL = "overall"
ITEM_NAMES = (*DIMENSION_NAMES, CONSTITUTION, OVERALL)
SOUL_ITEM_NAMES = ("Soul", CONSTITUTION, OVERALL)
"""Of any persona that is not an OpenPersona pack."""
SEMANTIC = "semantic"
"""One more item, when a semantic review is asked for."""

PERSONA_FILE = "persona.json"
WORKSPACE_FILE = "SOUL.md"
KNOWLEDGE_FOLDERS = ("soul", "memory", "memories", "knowledge", "references")
"""Where data files, too, are there for the agent to read."""
WORKSPACE_FOLDERS = (*KNOWLEDGE_FOLDERS, "skills")
PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".prompt", ".j2", ".jinja", ".jinja2")
DATA_SUFFIXES = (".json", ".jsonl", ".yaml", ".yml", ".csv", ".tsv", ".rst", ".html", ".xml")
OFFICE_SUFFIXES = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".xlsx")
"""An agent may be given these, and the screen cannot read them."""
DEFAULT_MIN_SCORE = 6
DATA_FOLDER = Path(__file__).with_name("data")


def read_bundled(name: str) -> str:
    return (DATA_FOLDER / name).read_text(encoding="utf-8")
