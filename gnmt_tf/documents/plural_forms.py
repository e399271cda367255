"""gettext's `Plural-Forms`: a language's usual one, and a number that calls for each form."""

import gettext
import re

from gnmt_tf.corpus.languages import recognise
from gnmt_tf.errors import UserError

_FEW = "n%10>=2 && n%10<=4 && (n%100<12 || n%100>14)"
_RULES = {
    "bo dz id ig ja jv km ko lo ms my su th vi wo yo zh": "0",
    "af az bg ca da de el en eo es et eu fi fo fy gl ha hu it ka kk ku ky lb ml mn mr nb ne nl nn "
    "no or ps so sq sv sw ta te tk tr ug ur uz xh yi": "n != 1",
    "am as bn fa fr gu hi hy kn ln mg pa pt si ti zu": "n > 1",
    "is mk": "n%10!=1 || n%100==11",
    "be bs hr ru sr uk": f"n%10==1 && n%100!=11 ? 0 : {_FEW} ? 1 : 2",
    "pl": f"n==1 ? 0 : {_FEW} ? 1 : 2",
    "cs sk": "n==1 ? 0 : n>=2 && n<=4 ? 1 : 2",
    "he": "n==1 ? 0 : n==2 ? 1 : 2",
    "lt": "n%10==1 && n%100!=11 ? 0 : n%10>=2 && (n%100<10 || n%100>=20) ? 1 : 2",
    "lv": "n%10==0 || (n%100>=11 && n%100<=19) ? 0 : n%10==1 ? 1 : 2",
    "ro": "n==1 ? 0 : n==0 || (n%100>0 && n%100<20) ? 1 : 2",
    "sl": "n%100==1 ? 0 : n%100==2 ? 1 : n%100==3 || n%100==4 ? 2 : 3",
    "ga": "n==1 ? 0 : n==2 ? 1 : n>=3 && n<=6 ? 2 : n>=7 && n<=10 ? 3 : 4",
    "cy": "n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n==3 ? 3 : n==6 ? 4 : 5",
    "ar": "n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5",
}
RULES = {code: rule for codes, rule in _RULES.items() for code in codes.split()}
_HEADER = re.compile(r"nplurals\s*=\s*(\d)\s*;\s*plural\s*=([^;]+)")
_NUMBERS = (*range(1, 200), 0)


def is_filled_in(header: str) -> bool:
    """Whether it is more than a template's `nplurals=INTEGER`."""
    return _HEADER.search(header) is not None


def usual(language: str | None) -> str | None:
    """The header's value for a language, if it is known."""
    if (rule := RULES.get(recognise(language or "") or "")) is None:
        return None
    return f"nplurals={max(map(gettext.c2py(rule), _NUMBERS)) + 1}; plural=({rule});"


def examples(header: str) -> list[int]:
    """A number for each form. That of a language's only form, or of one for millions, is 2."""
    try:
        [(forms, rule)] = _HEADER.findall(header)
        form_of = gettext.c2py(rule.strip())
        first = {form_of(number): number for number in reversed(_NUMBERS)}
    except (ValueError, ArithmeticError):
        raise UserError("its header needs a valid Plural-Forms") from None
    return [first.get(form, 2) for form in range(int(forms))] if int(forms) > 1 else [2]
