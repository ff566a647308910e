"""Number words and prices, turned into the tokens that their digits would give.

This is written here, and not taken from a library, because times, dates and phone numbers need to
know where each number ends and how else it could be split.
"""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from pytest_voiceeval.language.lexicon import Lexicon, NumberWord
from pytest_voiceeval.language.measures import read_unit
from pytest_voiceeval.language.tokens import Joint, Shape, Token, Tokens

_DIGITS_OF_A_CODE = 3
_MILLION = 10**6
_MOST_DIGITS_TO_SCALE = 12
_LONGEST_COMPOUND_LETTERS = 120
_HALVED_UNITS = ("m", "km", "kg", "l", "mi", "day")
_HUNDREDS = {
    "plain": range(1, 100),
    "units first": range(1, 100),
    "twenties": range(2, 100),
    "linked": range(2, 10),
}
"""How many hundreds each way of counting can say, as in "fifteen hundred"."""


class _SpokenNumber(NamedTuple):
    value: int
    end: int
    ordinal: bool = False
    other_digits: str = ""


def join_numbers(tokens: Tokens) -> Tokens:
    """`tokens` with each number, in words or digits, as one token."""
    if tokens.lexicon.compound_parts:
        tokens = _split_compounds(tokens)
    number_words = tokens.lexicon.number_words
    if all(token.shape is Shape.WORD and token.text not in number_words for token in tokens):
        return tokens
    return _join_prices(_join_decimals(_NumberReader(tokens).read()))


def _split_compounds(tokens: Tokens) -> Tokens:
    """As "dreiundzwanzig" is "drei und zwanzig"."""
    lexicon = tokens.lexicon
    split = Tokens(lexicon)
    for token in tokens:
        parts = _parts(token.text, lexicon) if len(token.text) <= _LONGEST_COMPOUND_LETTERS else ()
        if len(parts) > 1 and parts[0] in lexicon.number_words:
            split.append(replace(token, text=parts[0]))
            split += (Token(Shape.WORD, part, Joint.HYPHEN) for part in parts[1:])
        else:
            split.append(token)
    return split


@lru_cache(maxsize=4096)
def _parts(word: str, lexicon: Lexicon) -> tuple[str, ...]:
    for length in range(len(word), 0, -1):
        part, rest = word[:length], word[length:]
        if part in lexicon.number_words or part in lexicon.compound_parts:
            if not rest:
                return (part,)
            if others := _parts(rest, lexicon):
                return (part, *others)
    return ()


class _NumberReader:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._lexicon = tokens.lexicon
        self._start = 0
        self._is_in_fraction = False

    def read(self) -> Tokens:
        joined = Tokens(self._lexicon)
        while self._start < len(self._tokens):
            previous = joined.at(len(joined) - 1)
            token, self._start = self._next_token(previous)
            if token.shape is not Shape.INTEGER or token.joint > Joint.SPACE:
                is_point = token.text in self._lexicon.decimal_points
                self._is_in_fraction = is_point and previous.is_number
            joined.append(token)
        return joined

    def _next_token(self, previous: Token) -> tuple[Token, int]:
        tokens, start, lexicon = self._tokens, self._start, self._lexicon
        token = tokens[start]
        if token.shape is Shape.INTEGER:
            after = tokens.at(start + 1)
            is_suffixed = after.joint is Joint.TIGHT and after.text in lexicon.ordinal_suffixes
            # The `3e` of the code `3e5` is no ordinal.
            if is_suffixed and Joint.TIGHT not in (token.joint, tokens.at(start + 2).joint):
                return Token(Shape.INTEGER, token.text, token.joint, ordinal=True), start + 2
            return token, start + 1
        if previous.is_number and (percent := tokens.opens(start, lexicon.percent)):
            return Token(Shape.WORD, "%", token.joint), percent[1]
        if token.text in lexicon.repeats and (digit := self._digit(start + 1)) is not None:
            return self._spelled(digit * lexicon.repeats[token.text], start + 2), start + 2
        is_zero = token.text in lexicon.zero_words or token.text in lexicon.zero_letters
        if is_zero and self._is_among_digits(previous):
            return self._spelled("0", start + 1), start + 1
        if (
            token.text not in lexicon.number_words
            or self._scales(previous)
            or self._is_a_coin(start)
        ):
            return token, start + 1
        number = self._number()
        if number is None:
            return token, start + 1
        joined = self._spelled(str(number.value), number.end)
        joined.ordinal, joined.other_digits = number.ordinal, number.other_digits
        return joined, number.end

    def _scales(self, previous: Token) -> bool:
        """The "million" of `2.5 million` is left for `_join_decimals`."""
        scale = _scale(self._tokens, self._start)
        if not scale:
            return False
        starts = range(self._start - 3, self._start)
        fractions = (self._tokens.phrase(start, self._lexicon.fractions) for start in starts)
        if any(fraction and fraction[1] == self._start for fraction in fractions):
            return True
        return previous.is_number and (not previous.spelled or scale >= _MILLION)

    def _is_a_coin(self, index: int) -> bool:
        """The "cents" of "deux dollars et vingt cents" is no hundred."""
        tokens, lexicon = self._tokens, self._lexicon
        if (
            tokens.word(index) not in lexicon.coins
            or tokens.word(index + 1) in lexicon.number_words
        ):
            return False
        before = index - 1
        while (
            tokens.word(before) in lexicon.number_words or tokens.word(before) in lexicon.coin_links
        ):
            before -= 1
        return before < index - 1 and tokens.word(before) in lexicon.currencies

    def _spelled(self, digits: str, end: int) -> Token:
        words = " ".join(token.text for token in self._tokens[self._start : end])
        return Token(Shape.INTEGER, digits, self._tokens[self._start].joint, spelled=words)

    def _is_among_digits(self, previous: Token) -> bool:
        tokens, start, lexicon = self._tokens, self._start, self._lexicon
        if tokens.opens(start, lexicon.oclock):
            return False
        if tokens.word(start + 1) in lexicon.repeats or self._digit(start + 1) is not None:
            return True
        if self._is_in_fraction and tokens.continues(start):
            return True
        follows_digit = previous.shape is Shape.INTEGER and tokens.continues(start)
        if follows_digit and previous.spelled and not tokens.word(start + 1):
            return True
        # As in an IP address: "five dot o dot four".
        is_in_a_series = tokens.word(start - 1) == tokens.word(start + 1) != ""
        neighbours = (tokens.at(start - 2).text, tokens.word(start + 2))
        if is_in_a_series and not lexicon.number_words.keys().isdisjoint(neighbours):
            return True
        is_a_word = tokens[start].text in lexicon.zero_words
        return is_a_word and (follows_digit or self._is_in_dictated_code())

    def _is_in_dictated_code(self) -> bool:
        """As in "five, oh, eight", and not in "oh, two of you?"."""
        before, after = self._dictated_count(-1), self._dictated_count(1)
        ends_sentence = self._tokens.at(self._start + 1).joint is Joint.STOP
        is_last_digit = before == _DIGITS_OF_A_CODE and ends_sentence
        return bool(before and after) or after == _DIGITS_OF_A_CODE or is_last_digit

    def _dictated_count(self, direction: int) -> int:
        """How many digits in words lie on that side, within the sentence."""
        for count in range(_DIGITS_OF_A_CODE):
            nearer = self._start + count * direction
            text = self._tokens.at(nearer + direction).text
            word = self._lexicon.number_words.get(text)
            is_digit = text in self._lexicon.zero_words or _is_digit(word)
            if not is_digit or self._tokens.at(max(nearer, nearer + direction)).joint is Joint.STOP:
                return count
        return _DIGITS_OF_A_CODE

    def _digit(self, index: int) -> str | None:
        if self._tokens.word(index) in self._lexicon.zero_words:
            return "0"
        word = self._word(index)
        return str(word.value) if word and _is_digit(word) else None

    def _word(self, index: int) -> NumberWord | None:
        """The number word at `index`, unless punctuation cuts it off from the number so far."""
        tokens = self._tokens
        if index == self._start or tokens.continues(index) or self._is_after_a_scale(index):
            return self._lexicon.number_words.get(tokens.at(index).text)
        return None

    def _is_after_a_scale(self, index: int) -> bool:
        """The comma of "one thousand, two hundred" ends nothing."""
        tokens = self._tokens
        following = self._lexicon.number_words.get(tokens.word(index + 1))
        is_comma = tokens.at(index).joint is Joint.COMMA
        return is_comma and bool(_scale(tokens, index - 1) and following and following.value == 100)

    def _value(self, index: int) -> int:
        word = self._word(index)
        return -1 if word is None else word.value

    def _number(self) -> _SpokenNumber | None:
        total, index, last_scale = 0, self._start, 0
        while True:
            group = self._below_thousand(self._after_link(index) if total else index)
            scale_at = index if group is None else group.end
            scale = self._word(scale_at)
            ends_here = group is not None and (group.ordinal or group.value == 0)
            if ends_here or scale is None or scale.value < 1000:
                break
            if self._is_in_fraction and scale.value >= _MILLION:
                break
            count = 0 if group is None else group.value
            if not total or scale.value < last_scale:
                total += scale.value * (count or 1)
            elif last_scale == 1000 < scale.value > total:
                # "Dos mil millones" are two billion.
                total = (total + count) * scale.value
            else:
                break
            index, last_scale = scale_at + 1, scale.value
            if scale.ordinal:
                return _SpokenNumber(total, index, ordinal=True)
        if not total:
            return group
        if group is None or group.value == 0:
            return _SpokenNumber(total, index)
        return _SpokenNumber(total + group.value, group.end, group.ordinal)

    def _after_link(self, index: int) -> int:
        return index + 1 if self._tokens.word(index) in self._lexicon.hundred_links else index

    def _below_thousand(self, index: int) -> _SpokenNumber | None:
        first = self._below_hundred(index)
        hundred_at = index if first is None else first.end
        hundred = self._word(hundred_at)
        # Spanish has a word for each of the hundreds.
        if self._is_a_coin(hundred_at):
            return first
        if hundred is None or not 100 <= hundred.value <= (900 if first is None else 100):
            return first
        if first is not None and (first.ordinal or first.value not in _HUNDREDS[hundred.counting]):
            return first
        value = hundred.value * (1 if first is None else first.value)
        rest = self._below_hundred(self._after_link(hundred_at + 1))
        if rest is None or rest.value == 0 or not _can_follow(hundred, rest):
            return _SpokenNumber(value, hundred_at + 1, hundred.ordinal)
        return _SpokenNumber(value + rest.value, rest.end, rest.ordinal)

    def _below_hundred(self, index: int) -> _SpokenNumber | None:
        word = self._word(index)
        if word is None or word.value >= 100:
            return None
        alone = _SpokenNumber(word.value, index + 1, word.ordinal)
        if word.counting == "twenties":
            return self._in_twenties(word, index)
        is_linked = self._tokens.word(index + 1) in self._lexicon.tens_links
        other = self._word(index + 1 + is_linked)
        if other is None:
            return alone
        joined = _SpokenNumber(word.value + other.value, index + 2 + is_linked, other.ordinal)
        tens, units = (other, word) if word.counting == "units first" else (word, other)
        if not (20 <= tens.value <= 90 and tens.value % 10 == 0 and 1 <= units.value <= 9):
            is_teen = word.ordinal and word.value == 10 and 1 <= other.value <= 9
            return joined if is_teen and _can_follow(word, joined) else alone
        if word.ordinal:
            return joined if _can_follow(word, joined) else alone
        if word.counting == "linked" and other.ordinal:
            return alone
        return joined if is_linked == (word.counting != "plain") else alone

    def _in_twenties(self, word: NumberWord, index: int) -> _SpokenNumber:
        value, end = word.value, index + 1
        twenty = self._word(end)
        is_spaced_eighty = False
        if value == 4 and not word.ordinal and twenty and twenty.value == 20:
            is_spaced_eighty = self._tokens[end].joint is Joint.SPACE
            if is_spaced_eighty and self._tokens[index].joint is Joint.HYPHEN:
                # "Trente-quatre vingt-sept" is 34 and 27.
                return _SpokenNumber(value, end)
            word, value, end = twenty, 80, end + 1
        if word.ordinal or value < 10 or value % 10:
            return _SpokenNumber(value, end, word.ordinal)
        rest = self._completing(value, end)
        if rest is None:
            return _SpokenNumber(value, end, other_digits="420" * is_spaced_eighty)
        spaced = self._tokens[end].joint is Joint.SPACE and rest.value >= 10
        other_digits = f"{value}{rest.value}" if spaced else ""
        if is_spaced_eighty and rest.value < 10:
            # "Zéro quatre vingt-deux" starts a phone number with 04 22.
            other_digits = f"42{rest.value}"
        return _SpokenNumber(value + rest.value, rest.end, rest.ordinal, other_digits)

    def _completing(self, tens: int, index: int) -> _SpokenNumber | None:
        """What completes French `tens`: "et un", "-dix-sept"."""
        if self._tokens.word(index) in self._lexicon.tens_links:
            unit = self._value(index + 1)
            fits = (unit == 1 and tens > 10) or (unit == 11 and tens == 60)
            return self._below_hundred(index + 1) if fits else None
        lowest, highest = 7 if tens == 10 else 1, 19 if tens in (60, 80) else 9
        if not lowest <= self._value(index) <= highest:
            return None
        rest = self._below_hundred(index)
        return rest if rest is not None and rest.value <= highest else None


def _is_digit(word: NumberWord | None) -> bool:
    return word is not None and word.value < 10 and not word.ordinal


def _can_follow(word: NumberWord, rest: _SpokenNumber) -> bool:
    """An ordinal ends its number, except in Spanish, where each part is one: "vigésimo tercero"."""
    return not word.ordinal or (word.counting == "linked" and rest.ordinal)


def _scale(tokens: Tokens, index: int) -> int:
    """A thousand or more, or else 0."""
    word = tokens.lexicon.number_words.get(tokens.word(index))
    return word.value if word and word.value >= 1000 and not word.ordinal else 0


def _join_decimals(tokens: Tokens) -> Tokens:
    """Join "one point five", "deux et demi" and "2.5 million"."""
    lexicon = tokens.lexicon
    joined = Tokens(lexicon)
    index = 0
    while index < len(tokens):
        token = tokens[index]
        if token.text in lexicon.decimal_points and (bare := _bare_fraction(tokens, index)):
            joined.append(bare[0])
            index = bare[1]
            continue
        if not token.is_number or token.ordinal:
            joined.append(token)
            index += 1
            continue
        unit = tokens.phrase(index + 1, lexicon.units)
        half = tokens.phrase(index + 2, lexicon.fractions)
        if token.shape is Shape.INTEGER and unit and unit[0] in _HALVED_UNITS and half:
            # "Un kilomètre et demi" has its unit in the middle.
            joined += [_with_fraction(token, str(half[0])[2:]), tokens[index + 1]]
            index = half[1]
            continue
        token, index = _decimal(tokens, index)
        if (scale := _scale(tokens, index)) and len(token.text) <= _MOST_DIGITS_TO_SCALE:
            token, index = _times(token, scale), index + 1
        joined.append(token)
        if tokens.word(index) in lexicon.partitives and token.text.endswith("000"):
            following = tokens.word(index + 1)
            index += following in lexicon.currencies or following in lexicon.units.by_start
    return joined


def _decimal(tokens: Tokens, start: int) -> tuple[Token, int]:
    token, lexicon = tokens[start], tokens.lexicon
    if token.shape is not Shape.INTEGER:
        return token, start + 1
    if found := tokens.phrase(start + 1, lexicon.fractions):
        fraction, end = found
        is_announced = tokens.at(start - 1).text in lexicon.announces_an_hour
        if lexicon.announces_an_hour and (is_announced or tokens.phrase(end, lexicon.periods)):
            # "Las dos y media" is a time.
            return token, start + 1
        last = lexicon.number_words.get(token.spelled.rpartition(" ")[2])
        if last and last.value >= _MILLION:
            return replace(token, text=str(int(token.text) + int(fraction * last.value))), end
        return _with_fraction(token, str(fraction)[2:]), end
    end = start + 2
    if tokens.word(start + 1) in lexicon.decimal_points:
        while tokens.at(end).shape is Shape.INTEGER and tokens.continues(end):
            end += 1
    digits = "".join(token.text for token in tokens[start + 2 : end])
    return (_with_fraction(token, digits), end) if digits else (token, start + 1)


def _bare_fraction(tokens: Tokens, start: int) -> tuple[Token, int] | None:
    """As in "point five litres", and not in "at this point five hours are left"."""
    lexicon, end = tokens.lexicon, start + 1
    while (
        tokens.at(end).shape is Shape.INTEGER and tokens.at(end).spelled and tokens.continues(end)
    ):
        end += 1
    is_an_amount = read_unit(tokens, end) or tokens.word(end) == "%"
    if (
        end == start + 1
        or not is_an_amount
        or tokens.at(start - 1).text in lexicon.makes_one_a_pronoun
    ):
        return None
    digits = "".join(token.text for token in tokens[start + 1 : end])
    return Token(Shape.DECIMAL, f"0.{digits}", tokens[start].joint), end


def _with_fraction(whole: Token, digits: str) -> Token:
    return Token(Shape.DECIMAL, f"{whole.text}.{digits}", whole.joint, whole.spelled)


def _times(token: Token, scale: int) -> Token:
    digits = f"{(Decimal(token.text) * scale).normalize():f}"
    return Token(Shape.DECIMAL if "." in digits else Shape.INTEGER, digits, token.joint)


def _join_prices(tokens: Tokens) -> Tokens:
    """A number and then its currency, from `$12`, "douze euros cinq" or "fifty pence"."""
    lexicon = tokens.lexicon
    if not any(token.text in lexicon.currencies or token.text in lexicon.coins for token in tokens):
        return tokens
    joined = Tokens(lexicon)
    index = 0
    while index < len(tokens):
        price, index = _price(tokens, index) or ([tokens[index]], index + 1)
        joined += price
    return joined


def _price(tokens: Tokens, start: int) -> tuple[list[Token], int] | None:
    token, following, lexicon = tokens[start], tokens.at(start + 1), tokens.lexicon
    if not tokens.continues(start + 1):
        return None
    if token.text in lexicon.currency_signs and following.is_number:
        # After an amount, the sign is that amount's.
        if tokens.at(start - 1).is_number and tokens.continues(start):
            return None
        amount, unit = replace(following, joint=token.joint), replace(token, joint=Joint.SPACE)
        return [amount, unit], start + 2
    if token.shape is not Shape.INTEGER or token.ordinal:
        return None
    if following.text in lexicon.currencies and (found := _cents(tokens, start + 2)):
        return [_with_fraction(token, f"{found[0]:02}"), following], found[1]
    if following.text in lexicon.coins and len(token.text) <= 2:
        amount = Token(Shape.DECIMAL, f"0.{token.text:0>2}", token.joint, token.spelled)
        return [amount, replace(following, text=lexicon.coins[following.text])], start + 2
    return None


def _cents(tokens: Tokens, start: int) -> tuple[int, int] | None:
    """The hundredths that follow a currency, and the index after them."""
    lexicon = tokens.lexicon
    link = tokens.word(start)
    at = start + 1 if link in lexicon.coin_links else start
    cents = tokens.integer(at, 0, 99)
    if cents is None or tokens[at].ordinal or tokens[at].joint is Joint.STOP:
        return None
    if tokens.word(at + 1) in lexicon.coins:
        return cents, at + 2
    following = tokens.word(at + 1)
    ends_there = not following or following in lexicon.follows_a_price
    if at > start:
        # "Dos euros con diez" is one price, and "two euros and ten" may be two.
        return (cents, at + 1) if ends_there and link not in lexicon.conjunctions else None
    if not tokens.continues(at):
        return None
    units = tokens.integer(at + 1, 1, 9) if tokens.continues(at + 1) else None
    if cents == 0 and units is not None:
        return units, at + 2
    # In "dix euros une fois" the second number counts something else.
    return (cents, at + 1) if len(tokens[at].text) == 2 or ends_there else None
