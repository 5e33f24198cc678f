"""Tables for LaTeX, in which any name compiles, with any engine and font encoding."""

import re
import unicodedata

import pandas as pd

from ..utils.wording import printable

GREEK = """
    α alpha β beta γ gamma δ delta ε varepsilon ζ zeta η eta θ theta ι iota κ kappa λ lambda μ mu
    ν nu ξ xi π pi ρ rho σ sigma ς varsigma τ tau υ upsilon φ varphi χ chi ψ psi ω omega Γ Gamma
    Δ Delta Θ Theta Λ Lambda Ξ Xi Π Pi Σ Sigma Υ Upsilon Φ Phi Ψ Psi Ω Omega
"""  # noqa: RUF001
MATHS = re.findall(r"(\S) (\w+)", GREEK + "≤ leq ≥ geq ≠ neq ≈ approx ∞ infty")
ESCAPES = (
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"`": r"\textasciigrave{}", "'": r"\textquotesingle{}"}
    # Of LaTeX's default fonts, only the typewriter has a straight double quotation mark.
    | {'"': r"\texttt{\char34}", "\N{MINUS SIGN}": r"\ensuremath{-}"}
    | {sign: f"\\ensuremath{{\\{command}}}" for sign, command in MATHS}
)
# With no package, pdfLaTeX sets the Latin letters and the punctuation in these ranges, except for
# the letters that its default fonts lack.
SET_BY_PDFLATEX = re.compile(
    "(?![«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų])[ -\u017e\u0218-\u021b\u2013\u2014\u2018\u2019“”†‡•…‰€™←→]"
)


def latex_table(table: pd.DataFrame, n_names: int) -> str:
    """Format a table of text for booktabs. Its first `n_names` columns are set flush left."""
    layout = "l" * n_names + "r" * (table.shape[1] - n_names)
    return str(
        table.map(escaped).rename(columns=escaped).to_latex(index=False, column_format=layout)
    )


def escaped(text: object) -> str:
    letters = unicodedata.normalize("NFC", printable(text))
    # LaTeX would join two hyphens into a dash, and two commas into a quotation mark.
    return re.sub(r"([-,])(?=\1)", r"\1{}", "".join(map(_escaped_letter, letters)))


def _escaped_letter(letter: str) -> str:
    if letter in ESCAPES or SET_BY_PDFLATEX.match(letter):
        return ESCAPES.get(letter, letter)
    code = f"{{[U+{ord(letter):04X}]}}"
    # Only XeLaTeX and LuaLaTeX define this command, and they can read any letter.
    return rf"\ifdefined\Umathcode {letter}\else{code}\fi{{}}" if letter.isprintable() else code
