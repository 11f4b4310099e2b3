"""The words behind the comparison of statements and the reading of names and states. English is the most complete."""

from steward.model.words import split_words


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(split_words(text))


def _parse_groups(text: str) -> dict[str, str]:
    """Map each word to the first word of its comma-separated group."""
    return {word: words[0] for group in text.split(",") if (words := split_words(group)) for word in words}


ARTICLES = _parse_words("the a an le la les el los las der die das un une una ein eine")
STOP_WORDS = ARTICLES - {"die"} | _parse_words(
    "of to in on at by for from with and or but is are was were be been being will would has have had do does did can "
    "could it its his her their he she they him them that this these those what who whom which why how when where "
    "while out up as into now still only just also then there than so very exactly actually really about all any each "
    "years year aged age de des du et est au aux en que qui sont ont del y es al por se tiene und ist sind hat von zu "
    "im den dem 的 了 是 有 在"
)
NEGATIONS = _parse_words(
    "not no never cannot cant isnt wasnt arent werent doesnt didnt dont hasnt hadnt couldnt wont unable pas "
    "jamais nunca nicht nie kein keine 不 没"
)

_UNITS = (
    "zero, one, two deux dos zwei 二 两, three trois tres drei 三, four quatre cuatro vier 四, five cinq cinco fünf 五,"
    "six seis sechs 六, seven sept siete sieben 七, eight huit ocho acht 八, nine neuf nueve neun 九,"
    "ten dix diez zehn 十, eleven onze, twelve dozen douze doce zwölf, thirteen,"
    "fourteen, fifteen, sixteen, seventeen, eighteen, nineteen"
)
_TENS = "twenty vingt veinte zwanzig, thirty trente treinta, forty quarante, fifty, sixty, seventy, eighty, ninety"
NUMBERS = {
    **{word: value for value, group in enumerate(_UNITS.split(",")) for word in split_words(group)},
    **{word: 10 * value for value, group in enumerate(_TENS.split(","), 2) for word in split_words(group)},
    "hundred": 100,
    "thousand": 1000,
    "mille": 1000,
    "million": 1_000_000,
}
# A number after one of these is part of a name.
NUMBERED_NOUNS = _parse_words("chapter episode part book scene act day room cell deck level gate unit 第")
_IRREGULAR_ORDINALS = {"first": 1, "second": 2, "third": 3, "fifth": 5, "eighth": 8, "ninth": 9, "twelfth": 12}
ORDINALS = {word.replace("ty", "tie") + "th": value for word, value in NUMBERS.items()} | _IRREGULAR_ORDINALS

# For each dimension, groups of synonyms. Words of different groups exclude each other.
_DIMENSIONS = {
    "month": "january janvier enero januar, february février febrero februar, march mars marzo märz, april avril abril,"
    "may mai mayo, june juin junio juni, july juillet julio juli, august août agosto, september septembre septiembre,"
    "october octobre octubre oktober, november novembre noviembre, december décembre diciembre dezember",
    "weekday": "monday, tuesday, wednesday, thursday, friday, saturday, sunday",
    "season": "spring, summer, autumn, winter",
    "time": "dawn sunrise, noon midday, dusk sunset, midnight",
    "life": "dead died dies die deceased killed perished drowned hanged murdered slain mort morte muerto muerta"
    " murió tot starb, alive survived survives survive vivant vivante vivo viva lebendig überlebte",
    "colour": "grey gray gris, brown brun, blue bleu azul, green vert verde, black noir negro, white blanc blanco,"
    "red rouge rojo, yellow, hazel, purple, blond blonde, auburn",
    "material": "wood wooden timber oak, stone granite marble, brick, iron steel, brass, bronze, copper, silver,"
    "gold golden, glass",
    "side": "left, right",
    "direction": "north northern, south southern, east eastern, west western",
    "access": "open unlocked unsealed, closed shut locked sealed",
    "integrity": "intact standing undamaged, destroyed ruined demolished collapsed broken",
    "marriage": "married, unmarried, divorced, widowed",
    "custody": "imprisoned captive jailed gaoled, free freed released",
    "verdict": "guilty convicted, innocent acquitted",
    "sight": "blind, sighted",
    "fullness": "full, empty",
    "authenticity": "genuine authentic real, forged fake counterfeit",
    "legality": "allowed permitted legal, forbidden banned illegal",
    "seniority": "older elder eldest oldest, younger youngest",
}
VALUES = {word: (name, value) for name, text in _DIMENSIONS.items() for word, value in _parse_groups(text).items()}
# A value of these dimensions that precedes a noun of the subject identifies it: "the north tower", "the elder son".
MODIFIER_DIMENSIONS = frozenset(_DIMENSIONS) - {"life", "month", "weekday"}
# A name after one of `LOCATIVES`, in a statement with one of `RESIDENCE_VERBS`, is a value of the dimension "place".
LOCATIVES = _parse_words("in at à en")
RESIDENCE_VERBS = _parse_words("lives lived live born buried stands lies is resides located vit habite vive wohnt")

TITLES = _parse_words(
    "mr mrs ms miss dr doctor professor sir dame lord lady king queen prince princess captain commander sergeant "
    "lieutenant general inspector detective father mother brother sister aunt uncle master mistress saint st "
    "monsieur madame señor señora don doña herr frau"
)
# A name with one of these words is another person than the same name without it.
GENERATIONS = _parse_words("jr junior sr senior ii iii iv elder younger old young little big")
