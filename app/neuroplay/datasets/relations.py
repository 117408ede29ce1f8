"""English words that belong together, to look at word vectors with. The lists are model-written, and no benchmark."""

from itertools import permutations

THEMES = {
    "countries": "france spain germany russia china mexico",
    "months": "january march june july december",
    "numbers": "two three five ten twenty",
    "military": "army navy troops soldiers ships",
    "money": "tax debt revenue dollars loans",
    "family": "children parents mother wife families",
}

PAIRS = {
    "nationalities": "france:french spain:spanish germany:german russia:russian china:chinese japan:japanese "
    "mexico:mexican europe:european britain:british",
    "plurals": "law:laws nation:nations year:years treaty:treaties child:children man:men job:jobs vessel:vessels "
    "bank:banks city:cities",
    "past": "take:taken give:given make:made do:done see:seen bring:brought pay:paid send:sent",
    "comparatives": "high:higher low:lower large:larger great:greater strong:stronger good:better small:smaller",
    "possessives": "he:his she:her they:their we:our it:its you:your i:my",
}


def questions() -> list[list[str]]:
    """a, b, c, d such that a is to b as c is to d: any two pairs of one kind."""
    return [
        [*first.split(":"), *second.split(":")]
        for pairs in PAIRS.values()
        for first, second in permutations(pairs.split(), 2)
    ]
