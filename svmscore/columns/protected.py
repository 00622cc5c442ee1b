"""Column names that suggest an attribute which fair-lending law protects."""

from svmscore.files.names import words_of

_PROTECTED = frozenset(
    (
        "sex sexe sexo gender male female race racial ethnic ethnicity religion religious marital marriage married "
        "nationality citizenship foreign disability disabled pregnant pregnancy sexual caste "
        "hispanic latino latina latinx asian caucasian african indigenous aboriginal nonwhite "
        "muslim jewish christian catholic hindu sikh buddhist divorced widowed"
    ).split()
)
_COLOURS = frozenset({"black", "white"})  # a black list is no race, so these must stand all but alone
_FILLERS = frozenset("is not non flag ind indicator dummy yn pct percent share applicant borrower customer".split())


def may_be_protected(name: str) -> bool:
    words = {word for word in words_of(name) if not word.isdigit()}
    if words & _PROTECTED or name.lower().startswith(("marital", "gender")):
        return True
    return bool(words & _COLOURS) and words <= _COLOURS | _FILLERS
