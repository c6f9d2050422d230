"""An incident in a few short lines, for a person with a phone."""

import re

from tocsin.watch.store import Incident, plain_time

_MOST_NAMED = 5
# Chat services read these even in plain text: @everyone, <@user>, and [words](address).
_ACTIVE = re.compile(r"(?<![A-Za-z0-9])@|\](?=\()")
_ZERO_WIDTH_SPACE = "\u200b"


def title(incident: Incident) -> str:
    if not incident.id:
        return "A test from Tocsin"
    state = incident.severity if incident.is_open else "resolved"
    return f"{state.capitalize()}: {_inert(incident.subject, 100)}"


def body(incident: Incident, link: str | None) -> str:
    """Short enough, with its title, for PagerDuty's 1,024 characters."""
    start = plain_time(incident.start, incident.zoned)
    lines = [_inert(incident.reason, 400)]
    if not incident.is_open:
        lines.append(f"From {start}, for {incident.lasted}.")
    elif incident.id:
        lines.append(f"Since {start}.")
    if (count := len(incident.machines)) > 1:
        names = [*dict.fromkeys(each.machine for each in incident.suspects if each.machine)]
        named = [_inert(name, 40) for name in names[:_MOST_NAMED]]
        rest = f" and {count - len(named):,} more" if count > len(named) else ""
        lines.append(f"Suspects, likeliest first: {', '.join(named)}{rest}.")
    if link or incident.id:
        lines.append(link or f"Incident {incident.id}")
    return "\n".join(lines)


def _inert(text: str, most: int) -> str:
    """The user's text on one line, unable to mention anyone or to disguise a link."""
    line = " ".join("".join(sign if sign.isprintable() else " " for sign in text).split())
    line = line if len(line) <= most else f"{line[: most - 1]}…"
    return _ACTIVE.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", line)
