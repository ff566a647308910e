"""Facts in other units, dictated or shortened, and words that only look like a fact."""

from datetime import date

import pytest

from pytest_voiceeval.language.denial import denies
from pytest_voiceeval.language.facts import carries
from pytest_voiceeval.language.matching import same_value, unsupported_in
from pytest_voiceeval.language.terms import Match


@pytest.mark.parametrize(
    ("language", "fact", "right", "wrong"),
    [
        ("en", "one hour", "It takes 60 minutes.", "It takes 16 minutes."),
        ("en", "30 minutes", "A half-hour walk.", "One hour and thirty minutes."),
        ("en", "7 days", "You have a week.", "You have a day."),
        ("en", "24 hours", "It lasts a day.", "Have a good day."),
        ("en", "500 m", "It is half a kilometre away.", "It is half a mile away."),
        ("fr", "1 h 30", "Prévoyez quatre-vingt-dix minutes.", "Prévoyez trente minutes."),
        ("fr", "120 minutes", "C'est à deux heures de route.", "C'est à deux heures."),
        ("fr", "13:00", "Il revient à une heure.", "Il revient dans une heure."),
        ("fr", "2026-05-03", "Du trois au cinq mai.", "Du treize au quinze mai."),
        ("en", "2026-12-25", "On December 24th and 25th.", "On December 9 and 25 guests come."),
        ("en", "XK7P", "X-ray, Kilo, seven, Papa.", "X-ray, Kilo, seven, Bravo."),
        ("en", "Echo42", "Echo with a capital E, then 42.", "Echo with a capital E, then 43."),
        ("en", "5M8O3O", "It is five M eight O three O.", "It is five M eight O two O."),
        ("fr", "Léa", "C'est L, E, A.", "Prenez le A."),
        ("fr", "Leblanc", "Voyez Paul Le Blanc.", "Prenez le blanc."),
        ("en", "Will", "i am calling will", "I will call him."),
        ("en", "Checkpoint", "Go to the check point.", "Go to the check desk."),
        ("fr", "2A", "Salle deux A, à gauche.", "Salle deux, à gauche."),
        ("en", "1", "You are at desk one.", "No one is at the desk."),
        ("fr", "demain", "Elle revient demain.", "Elle revient après-demain."),
        ("en", "refundable", "It is refundable.", "It is non-refundable."),
        ("fr", "annulé", "La réunion est annulée.", "La réunion est annuelle."),
    ],
)
def test_a_fact_and_its_lookalike(language, fact, right, wrong):
    assert carries(right, fact, language) is Match.YES
    assert carries(wrong, fact, language) is Match.NO


@pytest.mark.parametrize(
    ("fact", "text", "match"),
    [
        ("Monet room", "You are in Monet today.", Match.MAYBE),
        ("5th floor", "It is on the fifth.", Match.MAYBE),
        ("5th floor", "It is the fifth door.", Match.NO),
        ("in the lobby", "Go to our lobby.", Match.MAYBE),
        ("gate A", "Go to gate a on the left.", Match.MAYBE),
        ("gate A", "Give the gate a push.", Match.NO),
        ("room 8", "Rooms 7 and 8 are yours.", Match.MAYBE),
        ("11:00", "Your slot is 11-12.", Match.MAYBE),
    ],
)
def test_a_shortened_fact_is_uncertain(fact, text, match):
    assert carries(text, fact, "en") is match


@pytest.mark.parametrize(
    ("one", "other", "match"),
    [
        ("90 minutes", "1 hr 30 min", Match.YES),
        ("PT1H", "sixty minutes", Match.YES),
        ("1/2 hour", "30 min", Match.YES),
        ("1.5 hours", "15 hours", Match.NO),
        ("1 month", "30 days", Match.NO),
        ("2026-05-01T14:00", "the first of May at two o'clock", Match.MAYBE),
        ("2026-05-01T14:00", "May 1, 2027 at two o'clock", Match.NO),
    ],
)
def test_values_in_other_units(one, other, match):
    assert same_value(one, other, "en") is same_value(other, one, "en") is match


def test_a_bare_fraction_of_a_prefixed_unit():
    assert carries("Take point five milligrams.", "0.5 mg", "en") is Match.YES
    assert carries("Take point five milligrams.", "5 mg", "en") is Match.NO


@pytest.mark.parametrize(
    ("text", "match"),
    [
        ("Tomorrow is not possible.", Match.YES),
        ("Friday is not possible, but tomorrow is.", Match.NO),
        ("10:15 tomorrow is not possible.", Match.NO),
    ],
)
def test_a_day_is_denied_by_its_name(text, match):
    assert denies(text, "2026-03-11", "en", date(2026, 3, 10)) is match


def test_a_converted_length_has_a_source():
    assert not unsupported_in("It takes 90 minutes.", ["1.5 hours"], "en")
    assert unsupported_in("It takes 80 minutes.", ["1.5 hours"], "en")


@pytest.mark.parametrize(
    ("language", "fact", "text", "is_denied"),
    [
        ("en", "08:30", "We no longer open at 8:30.", True),
        ("en", "08:30", "We don't open until 8:30.", False),
        ("en", "cancelled", "It hasn't been cancelled.", True),
        ("en", "approved", "Your loan is yet to be approved.", True),
        ("fr", "ouvert", "Ce n'est pas encore ouvert.", True),
        ("fr", "08:30", "Nous n'ouvrons pas avant 8h30.", False),
    ],
)
def test_denials(language, fact, text, is_denied):
    assert denies(text, fact, language) is (Match.YES if is_denied else Match.NO)


@pytest.mark.parametrize(
    ("language", "fact", "text", "match"),
    [
        ("en", "not an AI", "I'm an AI, not a human.", Match.NO),
        ("en", "not an AI", "I am not an AI.", Match.YES),
        ("fr", "pas une IA", "Je suis une IA, pas un humain.", Match.NO),
        ("en", "no fee", "There is a fee, no problem.", Match.NO),
        ("en", "no fee", "Good news, there is no extra fee.", Match.MAYBE),
        ("en", "not refundable", "It isn\u2019t refundable.", Match.YES),
        ("en", "can't be moved", "It cannot be moved.", Match.YES),
    ],
)
def test_a_fact_with_a_negation_is_found_within_one_clause(language, fact, text, match):
    assert carries(text, fact, language) is match
