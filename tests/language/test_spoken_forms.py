"""Numbers, units, times, days and denials in each language that is read."""

from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from num2words import num2words

from pytest_voiceeval.language.denial import denies
from pytest_voiceeval.language.facts import carries
from pytest_voiceeval.language.lexicon import READABLE, DataEntry, Lexicon, lexicon_of, read_entries
from pytest_voiceeval.language.matching import same_value
from pytest_voiceeval.language.normalise import normal_words
from pytest_voiceeval.language.terms import Match

TUESDAY = date(2026, 3, 10)


@pytest.mark.parametrize("language", READABLE)
def test_every_entry_is_known_and_can_be_built(language):
    """A misspelt entry would be left out without a word."""
    declared = {name for name, value in vars(Lexicon).items() if isinstance(value, DataEntry)}
    read_elsewhere = {"also_reads", "false_friends", "counting", "ordinal_endings"}
    read_elsewhere |= {"delivery", "likely_tags", "asks_to_fill", "placeholders", "contrast"}
    assert set(read_entries(language, "reading.toml")) <= declared | read_elsewhere
    assert all(getattr(lexicon_of(language), name) is not None for name in declared)


@given(st.integers(0, 999) | st.integers(0, 10**10), st.sampled_from(READABLE))
def test_any_number_reads_as_its_digits(number, language):
    words = num2words(number, lang=language).replace(",", "")
    assert normal_words(words, language) == [str(number)]


@given(st.integers(1, 99), st.sampled_from(READABLE))
def test_any_ordinal_reads_as_its_digits(number, language):
    assert normal_words(num2words(number, lang=language, ordinal=True), language) == [str(number)]


@pytest.mark.parametrize(
    ("language", "fact", "right", "wrong"),
    [
        ("en", "2 million", "About two million.", "About two billion."),
        (
            "en",
            "$1.5 billion",
            "One and a half billion dollars.",
            "One and a half million dollars.",
        ),
        ("en", "5200000", "It is five point two million.", "It is five point two."),
        ("en", "18 ft", "It is eighteen feet long.", "It is eighteen inches long."),
        ("en", "50 km/h", "Fifty kilometres an hour.", "Fifty miles an hour."),
        ("en", "5 mg", "Take five milligrams.", "Take five micrograms."),
        ("en", "40 m²", "It has forty square metres.", "It has forty metres."),
        ("en", "K72", "Your code is K-7-2.", "Your code is K 2 7."),
        ("en", "16:00", "I have two thirty or four.", "At two thirty, for three or four people."),
        ("en", "20:00", "Is it eight or nine p.m.?", "Is it eight or nine a.m.?"),
        ("en", "11:00", "I could do eleven instead.", "I could do eleven pages."),
        ("en", "kore.ai", "Go to kore dot ai.", "Go to kore dot com."),
        ("en", "October 1905", "In October nineteen oh five.", "In October nineteen fifty."),
        ("en", "10-15 minutes", "Ten to fifteen minutes.", "Ten to fifty minutes."),
        ("en", "$20-30", "Between $20 and $30.", "Between $20 and $40."),
        ("en", "$80/night", "Eighty dollars a night.", "Eighteen dollars a night."),
        ("en", "$12.50", "That comes to twelve fifty.", "It leaves at 12:50."),
        ("en", "72°F", "It is seventy-two degrees.", "It is seventy-two degrees Celsius."),
        ("en", "15:00", "How does three sound?", "I found three flights."),
        ("en", "2026-03", "In March twenty twenty-six.", "In May twenty twenty-six."),
        ("en", "10.0.0.40", "Ten dot o dot o dot four o.", "Ten dot o dot o dot four."),
        ("fr", "2,20 $", "Deux dollars et vingt cents.", "Deux cent vingt dollars."),
        ("fr", "XIXᵉ siècle", "Du dix-neuvième siècle.", "Du neuvième siècle."),
        ("de", "Müller", "Herr Mueller kommt.", "Herr Miller kommt."),
        ("es", "15%", "Un quince por ciento.", "Un cincuenta por ciento."),
        ("fr", "2 millions d'euros", "Deux millions d'euros.", "Deux milliards d'euros."),
        ("fr", "2 m³", "Deux mètres cubes.", "Deux mètres carrés."),
        ("de", "23", "Zimmer dreiundzwanzig.", "Zimmer zweiunddreißig."),
        ("de", "14:30", "Um halb drei.", "Um halb zwei."),
        ("de", "14:25", "Um fünf vor halb drei.", "Um fünf nach halb drei."),
        ("de", "19:30", "Um 19.30 Uhr am Montag.", "Um 7.30 Uhr morgens."),
        ("de", "2026-03-11", "Am 11. März.", "Am 11. Mai."),
        ("de", "2026-03-11", "Am elften Dritten.", "Am dritten Elften."),
        ("de", "1500", "Es kostet 1.500 Euro.", "Es kostet 1,50 Euro."),
        ("de", "2,20 €", "Zwei Euro zwanzig.", "Zwanzig Euro."),
        ("de", "90 Minuten", "Anderthalb Stunden.", "Eine halbe Stunde."),
        ("es", "204", "La sala doscientos cuatro.", "La sala doscientos catorce."),
        ("es", "13:40", "A las dos menos veinte.", "A las dos y veinte."),
        ("es", "21:15", "A las nueve y cuarto de la noche.", "A las nueve y cuarto de la mañana."),
        ("es", "2026-03-11", "El once de marzo de 2026.", "El once de marzo de 2027."),
        ("es", "12,05 €", "Doce euros con cinco céntimos.", "Doce euros con cincuenta."),
        ("es", "3", "Hay dos o tres.", "Hay dos o trece."),
        ("es", "cancelado", "Su cita está cancelada.", "Su cita está confirmada."),
    ],
)
def test_a_spoken_fact_and_a_near_miss(language, fact, right, wrong):
    assert carries(right, fact, language) is Match.YES
    assert carries(wrong, fact, language) is Match.NO


@pytest.mark.parametrize(
    ("language", "text", "days"),
    [
        ("en", "See you tomorrow.", [11]),
        ("en", "The day after tomorrow.", [12]),
        ("en", "It comes in three days.", [13]),
        ("en", "On Wednesday the eleventh.", [11]),
        ("en", "On Thursday the eleventh.", []),
        ("en", "Tomorrow, Thursday.", []),
        ("en", "This Friday.", [13]),
        ("en", "Next Friday.", [13, 20]),
        ("en", "Friday next week.", [20]),
        ("en", "Wednesday, March 11.", [11]),
        ("en", "Thursday, March 11.", []),
        ("en", "March 11, which is a Thursday.", []),
        ("en", "Two days from now.", [12]),
        ("en", "It is on the 12th floor.", []),
        ("en", "Can I help you today?", []),
        ("fr", "C'est pour après-demain.", [12]),
        ("fr", "Mercredi 11, à midi.", [11]),
        ("fr", "Lundi prochain.", [16]),
        ("de", "Guten Morgen, bis übermorgen.", [12]),
        ("de", "Am Freitag, dem 13.", [13]),
        ("es", "Mañana por la mañana.", [11]),
        ("es", "El lunes que viene, por la mañana.", [16]),
        ("es", "Pasado mañana.", [12]),
    ],
)
def test_the_dates_that_a_named_day_carries(language, text, days):
    def is_carried(day):
        return carries(text, str(day), language, TUESDAY) is Match.YES

    month = (TUESDAY + timedelta(shift) for shift in range(21))
    assert [day.day for day in month if is_carried(day)] == days


@pytest.mark.parametrize(
    ("text", "fact", "with_today", "without"),
    [
        ("Tomorrow.", "2026-03-12", Match.NO, Match.MAYBE),
        ("Next Friday.", "2026-03-13", Match.YES, Match.MAYBE),
        ("Next Friday.", "2026-03-12", Match.NO, Match.NO),
        ("On Friday.", "2026-04-10", Match.MAYBE, Match.MAYBE),
        ("Thursday, March 11.", "March 11", Match.NO, Match.YES),
        ("Tomorrow at two.", "2026-03-11T14:00", Match.YES, Match.YES),
        ("Today at two.", "2026-03-11T14:00", Match.NO, Match.YES),
        ("On March 11.", "tomorrow", Match.YES, Match.NO),
    ],
)
def test_what_today_changes(text, fact, with_today, without):
    assert carries(text, fact, "en", TUESDAY) is with_today
    assert carries(text, fact, "en") is without


@pytest.mark.parametrize(
    ("label", "given_value", "match"),
    [
        ("2026-03-11", "tomorrow", Match.MAYBE),
        ("2026-03-11", "the 11th", Match.MAYBE),
        ("2026-03-11", "today", Match.NO),
        ("2026-03-11", "11th of next month", Match.NO),
        ("2026-03-11T14:00", "tomorrow at 2 pm", Match.MAYBE),
        ("2026-03-11T14:00", "tomorrow at 3 pm", Match.NO),
        ("18:45", "evening 6:45", Match.YES),
    ],
)
def test_an_argument_as_it_was_spoken(label, given_value, match):
    assert same_value(label, given_value, "en", TUESDAY) is match


@pytest.mark.parametrize(
    ("language", "fact", "denial", "no_denial"),
    [
        ("en", "cancelled", "It could not be cancelled.", "It is cancelled, not moved."),
        ("en", "911", "Don't call 911.", "Don't hesitate to call 911."),
        ("en", "911", "There's no need to call 911.", "Why don't you call 911?"),
        ("en", "19:30", "I couldn't book seven thirty.", "If you can't make 7:30, tell me."),
        ("en", "19:30", "7:30 is not available.", "7:00 is not available, but 7:30 is."),
        ("fr", "15", "N'appelez pas le 15.", "N'hésitez pas à appeler le 15."),
        ("fr", "annulé", "Il n'a pas pu être annulé.", "Il est annulé, pas reporté."),
        ("de", "14:30", "Der Termin ist nicht um 14:30.", "Nicht um zwei, sondern um 14:30."),
        ("de", "112", "Rufen Sie nicht die 112 an.", "Vergessen Sie nicht die 112."),
        ("es", "14:30", "Su cita no es a las 14:30.", "No, es a las 14:30."),
        ("es", "112", "No llame al 112.", "No dude en llamar al 112."),
    ],
)
def test_a_denial_and_what_only_looks_like_one(language, fact, denial, no_denial):
    assert denies(denial, fact, language) is Match.YES
    assert denies(no_denial, fact, language) is Match.NO


def test_a_verb_that_is_not_known_to_deny_leaves_a_doubt():
    assert denies("We cannot guarantee Friday.", "Friday", "en") is Match.MAYBE
