"""What a column's name suggests. No name decides a role alone; its values must fit too."""

import re

_CODE = "(_(id|no|nr|num|number|code|key|name))"
_ENTITIES = (
    "(customer|client|user|account|card|member|patient|employee|driver|vendor|supplier|merchant"
    "|product|sku|flight|zip|postcode)"
)
_PATTERNS = {
    "id": r"(.*_)?(id|uuid|guid)|unnamed_0|index_level_\d+",
    "saved index": r"unnamed_0|index_level_\d+",
    # These also end the names of measurements, so they count only where values hardly repeat.
    "serial": r"(.*_)?(no|nr|num|number|serial|key)",
    "position": r"(.*_)?(row|index|idx|seq|sequence|offset|record|order|invoice|ticket)|n|i",
    "entity": f"{_ENTITIES}|(.*_)?{_ENTITIES}{_CODE}",
    "machine": r"(.*_)?(machine|unit|device|asset|sensor|meter|channel|metric|tag|host|node|server"
    rf"|station|site|store|line|pump|engine|turbine){_CODE}?",
    "clock": r"t|ts|(unix|epoch|elapsed|date)?_?(time(stamp)?|date|epoch)(_.*)?",
    "moment": r".*_(ts|at|time|timestamp|date|epoch)(_(s|ms|us|ns|utc))?|(ts|unix)(_.*)?"
    r"|created|updated|clock",
    "calendar": r"(.*_)?(year|yr|quarter|qtr|month|week|weekday|weekend|day|dow|doy|hour|hr|minute)"
    r"(_?of_?(week|month|year|day)|_(name|no|num|number))?",
}
_COMPILED = {kind: re.compile(pattern) for kind, pattern in _PATTERNS.items()}


def named_like(name: object, *kinds: str) -> bool:
    """Whether `name` suggests one of `kinds`. "Order ID", "orderId" and "order_id" are alike."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name))
    words = "_".join(re.findall(r"[^\W_]+", spaced.lower()))
    return any(_COMPILED[kind].fullmatch(words) for kind in kinds)
