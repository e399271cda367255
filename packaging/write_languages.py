"""Writes gnmt_tf/corpus/languages.json from the Unicode CLDR: the runtime has no Babel."""

import json
from pathlib import Path

import babel.core

_NAMED_IN = ("en", "fr", "de", "es", "it", "pt", "ru", "zh", "ja")


def table() -> dict[str, list[str]]:
    """By its shortest code, each language's English name, then its other names and codes.

    Of those without a two-letter code, it has only the ones that have a locale.
    """
    english = babel.Locale("en").languages
    locales = [
        code for code in sorted(english) if "_" not in code and babel.localedata.exists(code)
    ]
    codes = {english[code].casefold(): code for code in locales if code != "und"}
    own = {code: babel.Locale(code).languages.get(code) for code in locales if len(code) == 2}
    codes |= {name.casefold(): code for code, name in own.items() if name}
    codes |= {
        name.casefold(): code
        for locale in _NAMED_IN
        for code, name in babel.Locale(locale).languages.items()
        if len(code) == 2
    }
    known = sorted(set(codes.values()))
    aliases = babel.core.get_global("language_aliases").items()
    codes |= {alias: code for alias, code in aliases if code in known}
    names = {code: english.get(code, code) for code in known}
    return {
        code: [own, *sorted(x for x in codes if codes[x] == code and x != own.casefold())]
        for code, own in names.items()
    }


if __name__ == "__main__":
    rows = (json.dumps({code: names}, ensure_ascii=False)[1:-1] for code, names in table().items())
    path = Path(__file__).parent.parent / "gnmt_tf/corpus/languages.json"
    path.write_text("{\n" + ",\n".join(rows) + "\n}\n", "utf-8")
