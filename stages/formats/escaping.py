"""Names come from users' files. In a spreadsheet or a document they must stay text."""

import re

# A quote is itself guarded where it could be taken for a guard, so that reading undoes writing.
_FORMULA = r"'*[=+\-@\t\r]"
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
# After the end of a row, a bracket or a star would be read as its argument.
_LATEX |= {char: f"\\{char}" for char in "&%$#_{}"} | {char: f"{{{char}}}" for char in "[]*"}


def cell(text: str) -> str:
    """Text that no spreadsheet takes for a formula."""
    return f"'{text}" if re.match(_FORMULA, text) else text


def from_cell(text: str) -> str:
    """The text that `cell` was given."""
    return text[1:] if re.match(f"'{_FORMULA}", text) else text


def markdown(text: str) -> str:
    """Text for one cell of a Markdown table."""
    escaped = re.sub(r"[\\`*_\[\]|~$#!]|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def latex(text: str) -> str:
    """Text for one cell of a LaTeX table."""
    return " ".join(text.split()).translate(str.maketrans(_LATEX))
