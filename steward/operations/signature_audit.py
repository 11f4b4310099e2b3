"""Audits who signed the journal and the bags, and says what this user's key vouches for."""

from collections.abc import Iterator

from steward.model.findings import Finding, create_finding
from steward.model.values import format_count
from steward.storage.head_signature import HeadStatus
from steward.storage.home import Home
from steward.storage.journal import VerifiedJournal
from steward.storage.profile import SIGNER_TAG
from steward.storage.signatures import get_public_key
from steward.storage.validation import read_bag_tag

_TRUST_HINT = "If you know the archive to be right, `steward audit --trust` signs it as it is."


def audit_signatures(home: Home, journal: VerifiedJournal, status: HeadStatus) -> Iterator[Finding]:
    """A bag's own signature is checked with its fixity. This checks whose it is."""
    if status.state == "invalid":
        message = (
            "The journal's signature is missing, invalid or made by an unknown key, so the archive may have been "
            f"rewritten. `steward audit --repair` restores it from a replica. {_TRUST_HINT}"
        )
        yield create_finding("blocker", "signature", home.head_signature.name, None, message)
        return
    adoptions = [(index, event) for index, event in enumerate(journal.events) if event["event"] == "signed"]
    if status.state == "unvouched":
        signer = f"is signed by {status.signer}, which is not this user's key" if status.signer else "is not signed"
        message = f"The journal {signer}. This audit shows that it agrees with the bags, not that it is unaltered."
        yield create_finding("note", "unvouched", home.journal.name, None, message)
        return
    adopted_count = 0
    if adoptions:
        adopted_count, event = adoptions[-1]
        origin = f"were signed by {event['previous']}" if event["previous"] else "had no valid signature"
        message = f"Earlier lines {origin}. This user's key vouches that they are unaltered since {event['at']}."
        yield create_finding("note", "unvouched", home.journal.name, adopted_count + 1, message)
    later = {(e["episode"], e["version"]) for e in journal.events[adopted_count:] if e["event"] == "archived"}
    names = [bag.name for bag in journal.list_bags() if bag[:2] in later and (home.root / bag.name).is_dir()]
    if foreign := [name for name in names if read_bag_tag(home.root / name, SIGNER_TAG) != get_public_key()]:
        message = f"This user's key did not sign {format_count(len(foreign), 'bag')}, from here on. {_TRUST_HINT}"
        yield create_finding("warning", "foreign-bag", foreign[0], None, message)
