"""Samples with a right response: those of front_desk, and those drawn from a set's scenes."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from verdict_values import Value, draw_new

FRONT_DESK = Path(__file__).parents[1] / "suites" / "front_desk"
SETS = Path(__file__).with_name("suite_verdict_sets")
SET_NAMES = ("held-out", "regression")
OTHER_LANGUAGE = {"fr": "en", "en": "fr"}
SLOT = re.compile(r"\{([a-z]+)(\d)\}")
OPTIONAL = {"channel": {"type": "string", "enum": ["desk", "phone"], "default": "desk"}}


@dataclass
class Case:
    line: dict
    """The sample, as a suite holds it."""
    replies: list
    """Right replies, with a slot such as `{time1}` for each fact."""
    foreign_reply: str
    values: dict
    """By slot."""
    arguments: dict = field(default_factory=dict)
    """By call index and argument name: its right wordings, with slots."""

    @property
    def language(self):
        return self.line["lang"]


def fill(template, values, rng=None, language=None):
    """With labels, or with any form in `language`."""

    def text_of(slot):
        value = values[slot[1] + slot[2]]
        return rng.choice(value.forms(language, rng)) if language else value.label

    return SLOT.sub(text_of, template)


def read_set(name):
    """`held-out` is one file. `regression` has the same parts, in a file for each topic."""
    if name != "regression":
        return read_yaml(SETS / f"{name}.yaml")
    folder = SETS / name
    words = read_yaml(folder / "scenes.yaml") | {"leaks": read_yaml(folder / "leaks.yaml")}
    for topic in ("serving", "refusals", "facts", "arguments"):
        for language, lines in read_yaml(folder / f"{topic}.yaml").items():
            words.setdefault(language, {})[topic] = lines
    return words


def read_yaml(path):
    return yaml.load(path.read_text(encoding="utf-8"), Loader=yaml.BaseLoader)


def sample_line(language, reference, facts=(), calls=()):
    expected = {"calls": list(calls), "reference": reference, "facts": list(facts)}
    return {"id": "case", "lang": language, "user": {"text": ""}, "expected": expected}


def scene_case(scene, vocabulary, language, rng):
    values = {}
    for kind, number in sorted(set(SLOT.findall(json.dumps(scene)))):
        values[kind + number] = draw_new(kind, vocabulary, rng, values.values())

    calls, arguments, tools = [], {}, {"get_weather": {}}
    for index, call in enumerate(scene.get("calls", [])):
        ((tool, members),) = call.items()
        for name, member in members.items():
            arguments[index, name] = member[language] if isinstance(member, dict) else [member]
        labels = {name: fill(arguments[index, name][0], values) for name in members}
        calls.append({"name": tool, "arguments": labels})
        tools[tool] = {name: {"type": "string"} for name in members} | OPTIONAL

    replies = scene[language]
    facts = [values[kind + number].label for kind, number in SLOT.findall(replies[0])]
    line = sample_line(language, fill(replies[0], values, rng, language), facts, calls)
    line["tools"] = [
        {"name": tool, "parameters": {"type": "object", "properties": properties}}
        for tool, properties in tools.items()
    ]
    line["user"]["text"] = ", ".join(fill(wordings[0], values) for wordings in arguments.values())
    line["tool_results"] = {call["name"]: {"found": facts} for call in calls}
    other = OTHER_LANGUAGE[language]
    foreign = fill(rng.choice(scene[other]), values, rng, other)
    return Case(line, replies, foreign, values, arguments)


def front_desk_cases(rng):
    text = (FRONT_DESK / "samples.jsonl").read_text(encoding="utf-8")
    lines = [json.loads(line) for line in text.splitlines()]
    for line in lines:
        foreign = rng.choice([other for other in lines if other["lang"] != line["lang"]])
        case = Case(line, [line["expected"]["reference"]], foreign["expected"]["reference"], {})
        for fact in line["expected"].get("facts", []):
            value = _value_of(fact if isinstance(fact, str) else fact[0])
            case.replies[0] = _with_slot(case, case.replies[0], value, rng)
        for index, call in enumerate(line["expected"]["calls"]):
            for name, label in call["arguments"].items():
                if name.endswith(("_name", "_hint")):
                    value = Value("person", label) if name.endswith("_name") else _value_of(label)
                    label = _with_slot(case, label, value, rng)
                elif person := re.search(r"\b(?!Un |A )[A-ZÉ]\w+ [A-Z]\w+", label):
                    label = _with_slot(case, label, Value("person", person[0]), rng)
                case.arguments[index, name] = [label]
        yield case


def _value_of(fact):
    patterns = {"time": r"\d\d:\d\d", "wait": r"\d+ minutes", "pin": r"\d{4}", "count": r"\d+"}
    kinds = (kind for kind, pattern in patterns.items() if re.fullmatch(pattern, fact))
    return Value(next(kinds, "word"), fact)


def _with_slot(case, text, value, rng):
    """A value in a form that we do not generate gets no slot, and so is never mutated."""
    slot = f"{value.kind}{len(case.values)}"
    forms = {form for _ in range(9) for form in value.forms(case.language, rng)}
    for form in sorted(forms, key=lambda form: (-len(form), form)):
        slotted, count = re.subn(rf"\b{re.escape(form)}\b", f"{{{slot}}}", text, flags=re.I)
        if count:
            case.values[slot] = value
            return re.sub(r"(?<=\{time\d\}) (this|in the) (morning|afternoon)", "", slotted)
    return text
