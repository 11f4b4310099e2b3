"""The requests that change the archive. Each is the validated JSON body of a POST."""

import io
import tempfile
import zipfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from steward.api import Archive
from steward.model.errors import BadInput

# A plan records nothing, so its attribution is not stored.
_PLAN_ATTRIBUTION = "preview"


class Action(BaseModel, ABC):
    model_config = ConfigDict(extra="forbid", strict=True)

    @abstractmethod
    def run(self, archive: Archive) -> object:
        """Return a result for `to_json`, or the bytes of a file."""


class Link(Action):
    item: str
    relation: str
    other: str
    by: str

    def run(self, archive: Archive) -> object:
        return archive.link(self.item, self.relation, self.other, by=self.by)


class Correct(Action):
    item: str
    by: str
    text: str | None = None
    retract: bool = False

    def run(self, archive: Archive) -> object:
        return archive.correct(self.item, text=self.text, by=self.by, retract=self.retract)


class Export(Action):
    workspace: str
    release: tuple[str, ...] = ()
    by: str | None = None

    def run(self, archive: Archive) -> object:
        return archive.export(self.workspace, release=self.release, by=self.by)


class Audit(Action):
    def run(self, archive: Archive) -> object:
        return archive.audit()


class Download(Action):
    """A download is a delivery, which the journal records."""

    format: Literal["md", "html", "epub", "pdf", "docx", "zip"]
    episode: str | None = None
    world: str | None = None
    version: int | None = None
    audience: str = "reader"

    def run(self, archive: Archive) -> bytes:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "bundle" if self.format == "zip" else f"story.{self.format}")
            result = archive.deliver(self.episode, path, audience=self.audience, version=self.version, world=self.world)
            if self.format != "zip":
                return path.read_bytes()
            with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as package:
                for name in result.files:
                    package.write(path / name, name)
            return buffer.getvalue()


class PlanWithdrawal(Action):
    target: str

    def run(self, archive: Archive) -> object:
        return archive.withdraw(self.target, by=_PLAN_ATTRIBUTION, reason=_PLAN_ATTRIBUTION)


class PlanRevocation(Action):
    target: str

    def run(self, archive: Archive) -> object:
        return archive.revoke(self.target, by=_PLAN_ATTRIBUTION, reason=_PLAN_ATTRIBUTION)


class _Removal(Action):
    target: str
    by: str
    reason: str
    confirmation: str

    def check_confirmation(self) -> None:
        if self.confirmation.strip() != self.target:
            raise BadInput(f"Nothing was removed. To confirm, type `{self.target}` exactly.")


class Withdraw(_Removal):
    def run(self, archive: Archive) -> object:
        self.check_confirmation()
        return archive.withdraw(self.target, by=self.by, reason=self.reason, yes=True)


class Revoke(_Removal):
    def run(self, archive: Archive) -> object:
        self.check_confirmation()
        return archive.revoke(self.target, by=self.by, reason=self.reason, yes=True)


ACTIONS: dict[str, type[Action]] = {
    "link": Link,
    "correct": Correct,
    "export": Export,
    "audit": Audit,
    "download": Download,
    "plan-withdraw": PlanWithdrawal,
    "plan-revoke": PlanRevocation,
    "withdraw": Withdraw,
    "revoke": Revoke,
}
