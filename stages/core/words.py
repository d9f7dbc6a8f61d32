"""Small pieces of the text that people read."""

_IRREGULAR = {"person": "people"}


def counted(number: int, noun: str, plural: str = "") -> str:
    """`1 capture`, `2 captures`, `2 people`. Give `plural` where adding an s is wrong."""
    return f"{number} {noun if number == 1 else plural or _IRREGULAR.get(noun, f'{noun}s')}"


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that a name cannot forge a line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
