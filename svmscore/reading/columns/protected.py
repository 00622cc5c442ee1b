"""Columns whose name or levels suggest an attribute that fair-lending law protects."""

import re
import unicodedata
from collections.abc import Collection

from svmscore.reading.columns.values import MISSING_LEVEL, Column, Levels
from svmscore.reading.files.names import words_of

ELDERLY = 62  # US law lets age count only if those of this age and over fare no worse than others
_WORDS = frozenset(
    (
        "sex sexe sexo sesso gender genero geschlecht geslacht kelamin cinsiyet pohlavi male female пол "
        "gndr plec płec sukupuoli стать φύλο الجنس "
        "race racial raza raca ethnic ethnicity etnia caste religion religious religiao agama "
        "marital marriage married divorced widowed familienstand conyugal семейное "
        "medeni zivilstand matrimonial matrimoniale "
        "nationality nationalite nacionality nacionalidad nacionalidade nazionalita nationalitat staatsangehorigkeit "
        "citizenship citizen foreigner immigrant гражданство национальность "
        "nationaliteit narodowosc obywatelstwo uyruk uyrugu wyznanie welfare medicaid tanf "
        "disability disabled pregnant pregnancy sexual "
        "hispanic latino latina latinx asian caucasian african indigenous aboriginal nonwhite "
        "muslim jewish christian catholic hindu sikh buddhist"
    ).split()
)
_PHRASES = re.compile(
    r"\b(family|civil) stat(us|e)|\b(estado|etat|stato) civil|\bnational (origin|of)\b|\bcountry of (birth|origin)"
    r"|\bbirth country|\bforeign (worker|national|born|resident)|\bpublic assistance|^(marital|gender)"
    r"|\bsituation (familiale|de famille)|\bstan cywilny|\bburgerlijke staat|\bgioi tinh|\bhon nhan|\bquoc tich"
    r"|\bfood stamps?\b"
    r"|性别|性別|婚姻|国籍|國籍|民族|宗教|성별"
)
_ALONE = frozenset({"black", "white", "foreign", "nat"})  # a black list is no race, so these must stand all but alone
_FILLERS = frozenset("is not non flag ind indicator dummy yn pct percent share applicant borrower customer".split())
_LEVEL_PAIRS = (  # a column that has a level from each side
    (
        "male man men mr homme monsieur masculino hombre herr mannlich 男",
        "female woman women mrs ms miss femme madame mme femenino feminino mujer frau weiblich 女",
    ),
    ("married casado casada verheiratet", "single divorced widowed widow separated unmarried soltero ledig"),
    ("hispanic caucasian asian", "black african white"),
    ("christian catholic protestant", "muslim jewish hindu buddhist"),
)
_INITIALS = ({"m", "f"}, {"m", "w"}, {"m", "f", "d"}, {"m", "w", "d"}, {"m", "s", "d"}, {"m", "s", "d", "w"})
# Under such a name, M, F and W are monthly, fortnightly and weekly.
_OF_PAYMENTS = frozenset(
    "frequency freq period periodicity cycle interval schedule pay payment repayment instalment installment".split()
)
_UNSTATED = frozenset({MISSING_LEVEL, "u", "x", "n", "o", "xna", "other", "unknown"})
MOST_LEVELS = 30
_AGE_WORDS = frozenset("age edad idade alter leeftijd umur usia возраст 年龄 年齢".split())
_THINGS_WITH_AN_AGE = frozenset(
    "account file loan credit oldest newest tr trade line firm vehicle car property".split()
)


def is_protected(name: str, levels: Collection[str] = ()) -> bool:
    """Whether a column's name or its levels suggest a protected attribute. For age, see `is_personal_age`."""
    words = [word for word in _plain_words(name) if not word.isdigit()]
    if _WORDS.intersection(words) or _PHRASES.search(" ".join(words)):
        return True
    if _ALONE.intersection(words) and set(words) <= _ALONE | _FILLERS:
        return True
    if set(levels) - _UNSTATED in _INITIALS:
        return _OF_PAYMENTS.isdisjoint(words)
    return _are_protected_levels(set(levels))


def holds_protected(name: str, values: Column) -> bool:
    """The same as `is_protected`, given the column's values."""
    return is_protected(name, values.names if isinstance(values, Levels) else ())


def is_personal_age(name: str) -> bool:
    """Whether the name is that of a person's age, and not the age of something such as an account or a car."""
    words = _plain_words(name)
    return bool(_AGE_WORDS.intersection(words)) and not _THINGS_WITH_AN_AGE.intersection(words)


def _are_protected_levels(levels: set[str]) -> bool:
    if len(levels) > MOST_LEVELS:
        return False
    words = {word for level in levels for word in _plain_words(level)}
    return any(
        words.intersection(first.split()) and words.intersection(second.split()) for first, second in _LEVEL_PAIRS
    )


def _plain_words(text: str) -> list[str]:
    """The words of a text, with the accents taken off Latin letters."""
    bare = re.sub(r"(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", text))
    return words_of(unicodedata.normalize("NFC", bare))
