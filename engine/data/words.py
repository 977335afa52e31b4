"""What people call their columns, and the other words that give a table's parts away."""

import re
import unicodedata
from collections.abc import Sequence


def _any_of(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


def _ending(pattern: str) -> re.Pattern[str]:
    """A name that is one of these words, or ends with one."""
    return _any_of(rf"(.* )?({pattern})")


ID = _ending(
    "id|uid|uuid|userid|user|customer|client|session|visitor|patient|ptnum|subject|participant|"
    "person|individual|case|account|run|sequence|seq|trajectory|journey|machine|device|unit|animal"
    "|email|ip|cookie|member|employee|respondent|household|ticket|case concept name"
    "|(pt|patient|subject|customer|case) ?(no|nr|num|number)"
)
TIME = _ending(
    "t|ts|time|times|timestamp|datetime|date|day|days|week|weeks|month|months|quarter|year|years|"
    "yyyy|yr|hour|hours|step|period|wave|visit|order|position|turn|tick|cycle|round|datum|fecha|at|"
    "jahr|monat|zeit|semester|fy"
)
STATE = _ending(
    "state|status|stage|grade|rating|class|category|label|level|weather|regime|symbol|base|letter|"
    "word|outcome|condition|phase|mood|tier|plan|segment|activity|behaviou?r"
)
# States that are steps of a journey, whose order matters and whose timing seldom does.
EVENT = _ending("page|url|screen|event|action|channel|touchpoint|click")
PATH = _ending("path|paths|journey|sequence|route|history|trajectory")
COUNT = _any_of(
    "n|(.* )?(count|counts|freq|frequency|occurrences|transitions)|(n|num|number|count) .*|number"
)
COUNTED = _ending(
    "cases|users|visits|calls|arrivals|events|deaths|goals|claims|infected|heads|total|orders|customers"
)
VALUE = _ending("value|values|y|x|amount|score|measurement|response|result|data|name|type")
YEAR, MONTH, DAY = map(_any_of, ("year|yyyy|yr|jahr", "month|mm|mo|mon|monat", "day|dd|tag"))
CYCLIC = _any_of("month|week|hour")
WEEKDAY = _any_of("weekday|dow|day (of (the )?)?week|day name")
# How many people took a path.
TALLY = _ending("users|visits|visitors|sessions|customers|people|journeys|conversions")
# Numbered columns that each hold a whole sequence, and not one step of many.
SERIES = _any_of(r"(run|sim|simulation|chain|rep|replicate|subject|patient|trajectory|series) ?\d+")
BASELINE = _ending("baseline|initial|start|pre")

TOTAL = _any_of(
    r"((grand|row|column|sub)[ -]?)?(totals?|sums?|summe|gesamt|totale|totaal|somme|σ|合计|合計)"
    r"( ?\(.*\))?:?"
)
SUMMARY = _any_of("(mean|average|avg|median|min|max|count|all|overall|std|sd):?")
UNIT = _any_of(
    r"[(\[].*[)\]]|[%°‰€$£].{0,3}|deg ?[cf]|[kcmµn]?[mgsl](/[hsl])?|days|hours|years|mins?|sec|"
    r"units?|hpa|mph|knots|usd|eur|gbp|yyyy-mm-dd"
)

_FROM = _any_of(
    "(.* )?(from|source|src|origin|previous|prev|prior|lag|lag1|lagged|yesterday|before|old|start|"
    "von)( .*)?|t0|i"
)
_PRESENT = _any_of("(.* )?(current|today|now)( .*)?")
_TO = _any_of(
    "(.* )?(to|target|dst|dest|destination|next|lead|tomorrow|after|new|end|nach)( .*)?|t1|j"
)
_SHIFT = _any_of(r"\b(next|lead|previous|prev|prior|lag|lag1|lagged)\b")
_UNKNOWN_LABEL = _any_of(r"<na>|\((blank|missing|null)\)|#n/a")
_HEADINGS = (ID, TIME, STATE, EVENT, PATH, COUNT, COUNTED, VALUE)


def plain(name: str) -> str:
    """Lower-case words with single spaces: “state from” for stateFrom and State_From (code)."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name[:80]))
    bare = re.sub(r"[(\[].*", "", parted)
    return " ".join(re.findall(r"[^\W_]+|%", bare.casefold()))


def is_heading(cell: str) -> bool:
    name = plain(cell)
    return name in ("from", "to") or any(each.fullmatch(name) for each in _HEADINGS)


def pair_columns(names: Sequence[str]) -> tuple[int, int] | None:
    """The columns that plain names call “from” and “to”."""
    usable = [(y, name) for y, name in enumerate(names) if not TIME.fullmatch(name)]
    targets = [y for y, name in usable if _TO.fullmatch(name)]
    sources = [y for y, name in usable if _FROM.fullmatch(name) and y not in targets]
    if len(lone := sources[:1] + targets[:1]) == 1:
        # Beside “next state” or “previous state”, the other end is “state” or “current”.
        unshifted = _SHIFT.sub("", names[lone[0]]).strip()
        present = [y for y, name in usable if name and (name == unshifted or _PRESENT.match(name))]
        present = [y for y in present if y not in lone]
        sources, targets = sources or present, targets or present
    return (sources[0], targets[0]) if sources and targets else None


def is_no_state(label: str, is_on_one_side: bool) -> bool:
    """The label that a cross-tabulation gives to missing values. NA may also be a continent."""
    return bool(_UNKNOWN_LABEL.fullmatch(label)) or (is_on_one_side and label in ("NA", "nan"))


def case_key(label: str) -> str:
    """Labels of three or more letters that differ only in case are one. AA, Aa and aa are not."""
    if sum(map(str.isalpha, label[:40])) < 3:
        return label
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")
