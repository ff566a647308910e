"""`conversation.outcome`: the calls that were made, and the state that they left."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import combinations

from pytest_voiceeval.conversation.evidence import CallMade, ConversationEvidence
from pytest_voiceeval.conversation.script import AssistantStep, Script
from pytest_voiceeval.conversation.turn_checks import worst_check
from pytest_voiceeval.display import listed, one_line
from pytest_voiceeval.files.json_values import as_text, parse_json
from pytest_voiceeval.providers.conversation import ToolCall
from pytest_voiceeval.results import Check, Json, JsonObject, Verdict, unverified, worst
from pytest_voiceeval.suite.checks.arguments import compare_arguments, parse_arguments
from pytest_voiceeval.suite.checks.tool_use import Deed, Exchange, deed_of, name_words
from pytest_voiceeval.suite.sample import Expected, ExpectedCall, Role, Sample

OUTCOME_HOOK = "pytest_voiceeval_outcome"
_NAME = "conversation.outcome"
_SIMILAR_NAME = 0.9
_RESULT_CHARS = 160
_BEST_FIRST = (Verdict.PASS, Verdict.REVIEW, Verdict.FAIL)


def check_outcome(script: Script, evidence: ConversationEvidence) -> Check:
    findings = [*_of_calls(script, evidence), *_of_state(script, evidence)]
    if findings:
        worst_one = worst_check(findings)
        details = (one.detail for one in findings if one.verdict is worst_one.verdict)
        return replace(
            worst_one, detail="; ".join(details), value=worst_one.verdict is Verdict.PASS
        )
    if script.simulated_caller is not None and not script.any_turn.expected.criteria:
        detail = "nothing says whether the goal was met. Add an `outcome`, or `criteria`"
        return unverified(_NAME, detail, "no outcome to check")
    return Check(_NAME, Verdict.SKIP, "the script names no outcome")


def as_exchange(call: CallMade, sample: Sample) -> Exchange:
    made = ToolCall(call.name, call.arguments)
    return Exchange(made, call.result or "", deed_of(call.name, sample), 0, is_of_this_turn=True)


def _of_calls(script: Script, evidence: ConversationEvidence) -> Iterator[Check]:
    outcome, made = script.outcome, evidence.calls
    # A hook does not say in which turn a call was made, so a turn's calls are looked for here.
    of_turns = [
        call
        for step in script.assistant_steps
        if not (evidence.knows_turns_of_calls or step.expected.other_moves)
        for call in step.expected.calls
    ]
    if not evidence.sees_calls:
        if script.needs_calls:
            yield unverified(_NAME, f"{OUTCOME_HOOK} reported no `calls`", "calls not known")
        return
    sample = _as_sample(script, evidence)
    if forbidden := [call.name for call in made if call.name in outcome.never_calls]:
        yield _fault(
            f"called {listed(forbidden)}, which `never_calls` forbids", f"called {forbidden[0]}"
        )
    elif outcome.never_calls:
        yield Check(_NAME, Verdict.PASS, f"never called {listed(outcome.never_calls)}")
        yield from _of_similar_names(script, made, sample)
    if outcome.calls == ():
        names = listed([call.name for call in made])
        yield (
            _fault(f"expected no call, called {names}", "needless call")
            if made
            else Check(_NAME, Verdict.PASS, "made no call")
        )
    for expected in (outcome.calls or (), of_turns):
        yield from _matching(expected, made, sample)
    for step in () if evidence.knows_turns_of_calls else script.assistant_steps:
        yield from _of_open_choice(step, made, sample)
    yield from _of_doubtful_actions(script, made, sample)
    named = {call.name for call in (*(outcome.calls or ()), *of_turns)} | {*outcome.never_calls}
    if stock := [call.name for call in made if call.has_stock_result and call.name not in named]:
        detail = (
            f"the script has no result for {listed(stock)}, so the agent was told that it worked"
        )
        yield unverified(_NAME, f"{detail}. Add it to `tool_results`", "call with no result")


def _of_similar_names(script: Script, made: Sequence[CallMade], sample: Sample) -> Iterator[Check]:
    """A `never_calls` that misnames its tool could never fail."""
    known = {*sample.tool_names, *script.expected_tool_names}
    for forbidden in (name for name in script.outcome.never_calls if name not in known):
        for name in (call.name for call in made if call.name not in script.expected_tool_names):
            acts = deed_of(name, sample) is not Deed.LOOKS_UP
            is_longer = acts and {*name_words(forbidden)} <= {*name_words(name)}
            if is_longer or get_close_matches(forbidden, [name], cutoff=_SIMILAR_NAME):
                detail = f"called {name}, and `never_calls` has {forbidden}. Give the exact name"
                yield unverified(_NAME, detail, "tool may be misnamed")


def _of_open_choice(
    step: AssistantStep, made: Sequence[CallMade], sample: Sample
) -> Iterator[Check]:
    """Of a turn with several right moves, or with no call, where no call's turn is known."""
    moves = (step.expected, *step.expected.other_moves)
    if not step.names_calls or (len(moves) == 1 and step.expected.calls):
        return
    checks = [worst_check(_matching(move.calls, made, sample)) for move in moves if move.calls]
    if len(checks) < len(moves):
        detail = f"a turn expects no call, and {OUTCOME_HOOK} does not say when a call was made"
        checks.append(
            unverified(_NAME, f"{detail}. Use `never_calls`", "turn of a call not known")
            if made
            else Check(_NAME, Verdict.PASS, "made no call")
        )
    yield min(checks, key=lambda check: _BEST_FIRST.index(check.verdict))


def _of_doubtful_actions(
    script: Script, made: Sequence[CallMade], sample: Sample
) -> Iterator[Check]:
    """An expected one that never worked, and another that was done twice in a turn."""
    actions = [call for call in made if deed_of(call.name, sample) is not Deed.LOOKS_UP]
    done = [call for call in actions if not _did_nothing(call, sample)]
    expected = script.expected_tool_names
    undone = expected - {*script.tool_results} - {call.name for call in done}
    for call in (call for call in actions if call.name in undone):
        detail = f"{call.name} did not work: {one_line(call.result or '', _RESULT_CHARS)}"
        remedy = "If that is meant, give the expected call that `result`"
        yield Check(_NAME, Verdict.REVIEW, f"{detail}. {remedy}", None, f"{call.name} did not work")
    for first, second in combinations((call for call in done if call.turn is not None), 2):
        is_repeat = (first.name, first.arguments) == (second.name, second.arguments)
        if is_repeat and first.turn == second.turn and first.name not in expected:
            detail = f"called {first.name} twice in one turn, with {first.arguments}"
            yield Check(_NAME, Verdict.REVIEW, detail, None, f"{first.name} called again")


def _matching(
    expected: Sequence[ExpectedCall], made: Sequence[CallMade], sample: Sample
) -> Iterator[Check]:
    """In any order, among calls to other tools, on the arguments that the script lists."""
    unmatched = list(made)
    for wanted in sorted(expected, key=lambda call: -len(call.arguments)):
        compared = [(_compare(wanted, c, sample), c) for c in unmatched if c.name == wanted.name]
        if not compared:
            others = (
                f", called {listed([call.name for call in made])}" if made else ", made no call"
            )
            yield _fault(f"expected {wanted.name}{others}", f"missed call to {wanted.name}")
            continue
        compared.sort(
            key=lambda pair: (_BEST_FIRST.index(pair[0].verdict), _did_nothing(pair[1], sample))
        )
        check, call = compared[0]
        unmatched = [other for other in unmatched if other is not call]
        yield check
    for call in unmatched:
        deed, is_listed = deed_of(call.name, sample), any(call.name == c.name for c in expected)
        if is_listed and deed is not Deed.LOOKS_UP and not _did_nothing(call, sample):
            verdict = Verdict.REVIEW if deed is Deed.UNKNOWN else Verdict.FAIL
            detail = f"called {call.name} once more, with {call.arguments}"
            yield Check(_NAME, verdict, detail, None, f"{call.name} called again")


def _did_nothing(call: CallMade, sample: Sample) -> bool:
    return as_exchange(call, sample).went_wrong


def _compare(wanted: ExpectedCall, call: CallMade, sample: Sample) -> Check:
    try:
        unlisted = parse_arguments(call.arguments).keys() - {
            *wanted.arguments,
            *wanted.alternatives,
        }
    except ValueError:
        unlisted = set()
    marks = dict.fromkeys(unlisted, Role.IGNORED) | dict(wanted.marks)
    findings = compare_arguments(replace(wanted, marks=marks), call.arguments, sample)
    verdict = worst([Verdict.PASS, *(finding.verdict for finding in findings)])
    if verdict is Verdict.PASS:
        return Check(_NAME, verdict, f"called {call.name}")
    faults = [finding for finding in findings if finding.verdict is verdict]
    detail = f"{call.name}: {'; '.join(fault.detail for fault in faults)}"
    return Check(_NAME, verdict, detail, None, faults[0].cause, faults[0].lacks_evidence)


def _of_state(script: Script, evidence: ConversationEvidence) -> Iterator[Check]:
    if script.outcome.state is None:
        return
    if evidence.state is None:
        yield unverified(_NAME, f"{OUTCOME_HOOK} reported no `state`", "state not known")
        return
    wanted = dict(_leaves(script.outcome.state))
    state = parse_json(evidence.state)
    actual = {path: _with_keys_of(value, _at(state, path)) for path, value in wanted.items()}
    for path in (path for path, value in wanted.items() if value == [] and actual[path] is None):
        yield unverified(_NAME, f"the end state has no {'.'.join(path)}", "state not known")
    expected = ExpectedCall("the end state", {".".join(p): value for p, value in wanted.items()})
    found = as_text({".".join(path): value for path, value in actual.items()})
    check = _compare(expected, CallMade(expected.name, found), _as_sample(script, evidence))
    if check.verdict is Verdict.PASS:
        yield replace(check, detail="the end state is as expected")
    else:
        yield replace(check, cause="wrong end state")


def _leaves(
    state: JsonObject, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Json]]:
    """At every depth, only the keys that the script lists are compared."""
    for key, value in state.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, (*path, key))
        else:
            yield (*path, key), value


def _with_keys_of(wanted: Json, actual: Json) -> Json:
    """The records in a list have keys of their own too, such as an id."""
    if not (isinstance(wanted, list) and isinstance(actual, list)):
        return actual
    keys = {key for record in wanted if isinstance(record, dict) for key in record}
    return [
        {key: one[key] for key in one if key in keys} if keys and isinstance(one, dict) else one
        for one in actual
    ]


def _at(state: Json, path: Sequence[str]) -> Json:
    for key in path:
        state = state.get(key) if isinstance(state, dict) else None
    return state


def _as_sample(script: Script, evidence: ConversationEvidence) -> Sample:
    said = " ".join(turn.words or "" for turn in evidence.turns if turn.speaker == "caller")
    return Sample(
        "",
        Expected(),
        script.language,
        tools=script.tools,
        visitor_text=said,
        now=script.any_turn.now,
    )


def _fault(detail: str, cause: str) -> Check:
    return Check(_NAME, Verdict.FAIL, detail, None, cause)
