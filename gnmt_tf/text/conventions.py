"""How two languages write numbers and times, from the Unicode CLDR."""

import dataclasses
import decimal
import re
from typing import Self

import babel
import babel.numbers

from gnmt_tf.corpus.languages import Languages, recognise

PLURAL_CATEGORIES = ("zero", "one", "two", "few", "many", "other")


@dataclasses.dataclass(frozen=True)
class Conventions:
    """Unless both languages are known, sources are read as English and written as they were."""

    source: babel.Locale
    target: babel.Locale
    localized: bool

    @classmethod
    def of(cls, languages: Languages | None) -> Self:
        """For a model's languages, however they are spelled."""
        source, target = map(_locale, languages or ("", ""))
        english = babel.Locale("en")
        return cls(source or english, target or english, bool(source and target))

    @property
    def source_separators(self) -> tuple[str, str]:
        """Of thousands, and of decimals."""
        return _separators(self.source)

    @property
    def target_separators(self) -> tuple[str, str]:
        """Of thousands, and of decimals."""
        return _separators(self.target if self.localized else self.source)

    @property
    def clock_separator(self) -> str | None:
        """What goes between hours and minutes, if the target has a 24-hour clock."""
        found = re.fullmatch(r"H+(.+)mm", self.target.time_formats["short"].pattern)
        return found[1].replace("'", "") if found and self.localized else None

    def day_periods(self, half: str) -> list[str]:
        """The letters that follow a time in the `am` or `pm` half of the day, in lower case."""
        own = self.source.day_periods["format"]["abbreviated"].get(half, half)
        return sorted({half, re.sub(r"\W", "", own).lower()})

    def plural_category(self, number: str) -> int:
        """The place in `PLURAL_CATEGORIES` of the target's form after a number, such as `1.5`."""
        return PLURAL_CATEGORIES.index(self.target.plural_form(decimal.Decimal(number)))


def _locale(label: str) -> babel.Locale | None:
    """The most specific that CLDR has: `de-CH` has separators of its own."""
    code, rest = recognise(label), re.split("[-_]", label)[1:]
    for name in ("_".join([code, *rest]), code) if code else ():
        if babel.localedata.exists(name):
            return babel.Locale.parse(name)
    return None


def _separators(locale: babel.Locale) -> tuple[str, str]:
    return babel.numbers.get_group_symbol(locale), babel.numbers.get_decimal_symbol(locale)
