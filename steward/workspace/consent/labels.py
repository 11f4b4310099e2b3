"""Local Contexts Labels and Notices (https://localcontexts.org), and the authority that each implies."""

import re
from collections.abc import Iterator
from functools import cache

from steward.model.memory import Authority

_CONTROLLED: Authority = "community-controlled"
# Name -> (code, authority). A Label is restrictive if it limits who may see the material, or excludes use in a story.
_LABELS: frozendict[str, tuple[str, Authority | None]] = frozendict(
    {
        "TK Attribution": ("A", None),
        "TK Clan": ("CL", _CONTROLLED),
        "TK Family": ("F", _CONTROLLED),
        "TK Multiple Communities": ("MC", _CONTROLLED),
        "TK Community Voice": ("CV", None),
        "TK Creative": ("CR", None),
        "TK Verified": ("V", None),
        "TK Non-Verified": ("NV", _CONTROLLED),
        "TK Seasonal": ("S", _CONTROLLED),
        "TK Women General": ("WG", _CONTROLLED),
        "TK Men General": ("MG", _CONTROLLED),
        "TK Women Restricted": ("WR", "sacred"),
        "TK Men Restricted": ("MR", "sacred"),
        "TK Culturally Sensitive": ("CS", _CONTROLLED),
        "TK Secret / Sacred": ("SS", "sacred"),
        "TK Open to Commercialization": ("OC", None),
        "TK Non-Commercial": ("NC", None),
        "TK Community Use Only": ("CO", _CONTROLLED),
        "TK Outreach": ("O", _CONTROLLED),
        "TK Open to Collaboration": ("CB", None),
        "BC Provenance": ("P", None),
        "BC Multiple Communities": ("MC", _CONTROLLED),
        "BC Clan": ("CL", _CONTROLLED),
        "BC Consent Verified": ("CV", None),
        "BC Consent Non-Verified": ("CNV", _CONTROLLED),
        "BC Research Use": ("R", _CONTROLLED),
        "BC Open to Collaboration": ("CB", None),
        "BC Open to Commercialization": ("OC", None),
        "BC Outreach": ("O", _CONTROLLED),
        "BC Non-Commercial": ("NC", None),
        "TK Notice": ("", None),
        "BC Notice": ("", None),
        "Attribution Incomplete Notice": ("", None),
        "Open to Collaborate Notice": ("", None),
        "Belonging Notice": ("", None),
        "Caring Notice": ("", None),
        "Safety Notice": ("", None),
        "Authorization Notice": ("", _CONTROLLED),
        "Gender Aware Notice": ("", _CONTROLLED),
        "Leave Undisturbed Notice": ("", _CONTROLLED),
        "Viewing Notice": ("", _CONTROLLED),
        "Withholding Notice": ("", _CONTROLLED),
    }
)
_CANDIDATE = re.compile(r"(?i)\b(?:TK|BC)|Notice")


@cache
def _compile_pattern() -> re.Pattern[str]:
    """Compile one group for each entry of `_LABELS`. Codes and Notices are case-sensitive, to exclude plain prose."""
    groups = []
    for name, (code, _) in _LABELS.items():
        words = r"\W{0,3}".join(re.findall(r"\w+", name)).replace("iz", "i[sz]")
        groups.append(rf"((?i:{words})|{name[:2]}[ -]{code}(?![.'’-]\w))" if code else f"({words})")
    return re.compile(rf"\b(?:{'|'.join(groups)})\b(?: Label\b)?")


def find_label_names(text: str) -> Iterator[str]:
    """Yield the canonical name of each Label or Notice that `text` gives by name or code."""
    if _CANDIDATE.search(text):
        yield from (list(_LABELS)[(match.lastindex or 0) - 1] for match in _compile_pattern().finditer(text))


def strip_label_names(text: str) -> str:
    return _compile_pattern().sub("", text) if _CANDIDATE.search(text) else text


def get_label_authority(name: str) -> Authority | None:
    """Return the authority that the Label `name` implies. Communities rename Labels, so an unknown name protects."""
    return _LABELS.get(name, ("", _CONTROLLED))[1]
