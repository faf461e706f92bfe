"""Text from an input, made safe to show."""


def printable(text: object) -> str:
    """With its control characters spelled out, so that a terminal does not obey them."""
    plain = str(text)
    return (
        plain if plain.isprintable() else "".join(char if char.isprintable() else ascii(char)[1:-1] for char in plain)
    )


def encodable(text: object) -> str:
    """A file's name need not be valid Unicode, but what we store and send must be."""
    return str(text).encode(errors="replace").decode()
