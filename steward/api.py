"""The Python API. The command line, the MCP server and the flows call nothing else, and get their result types here.

Every import of an operation is lazy, so that a search does not pay for the reader's start-up.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from steward.storage.home import Home, PathLike
lazy from steward.bags.hashing import Progress
lazy from steward.bags.validator import ValidationResult
lazy from steward.delivery.inspection import render_page
lazy from steward.index.commissions import CommissionRecord, list_commissions
lazy from steward.index.connection import open_index
lazy from steward.index.search.passages import KINDS
lazy from steward.index.search.results import SearchResult
lazy from steward.integrations.chart_reader import ChartMemory
lazy from steward.integrations.lorebook import build_lorebook
lazy from steward.model.errors import StewardError
lazy from steward.model.memory import Memory
lazy from steward.model.receipts import ExportOptions, Preview, Receipt
lazy from steward.operations.attempts import describe_error
lazy from steward.operations.audit import AuditReport, audit_archive
lazy from steward.operations.batch import Batch, Executor
lazy from steward.operations.charts import ChartsResult, read_charts, write_charts
lazy from steward.operations.checkout import Checkout, check_out_version
lazy from steward.operations.correction import CorrectedItem, correct_item
lazy from steward.operations.curation import ItemRelation, list_proposals, record_link
lazy from steward.operations.delivery import DeliveryRequest, DeliveryResult, deliver
lazy from steward.operations.export import StepRunner
lazy from steward.operations.graphs import RenderedGraph, query_graph, render_graph
lazy from steward.operations.history import VersionDiff, VersionSummary, compare_versions, list_versions
lazy from steward.operations.impact import SourceImpact, trace_impact
lazy from steward.operations.impact_report import write_impact_report
lazy from steward.operations.initialization import InferredSettings, infer_settings
lazy from steward.operations.inspection import InspectionResult, write_inspection_page
lazy from steward.operations.memory import convert_to_ncp, load_memory, load_memory_json
lazy from steward.operations.memory_import import import_memory
lazy from steward.operations.packaging import BagResult, PackResult, bag_directory, pack_episode
lazy from steward.operations.posting import is_posting_enabled
lazy from steward.operations.preparation import prepare_unattended
lazy from steward.operations.preview import extract_memory, preview_export
lazy from steward.operations.provenance import ProvenanceChain, trace_causes
lazy from steward.operations.recall import recall_passages
lazy from steward.operations.recovery import finish_interrupted_erasure
lazy from steward.operations.repair import repair_archive, trust_archive
lazy from steward.operations.replication import (
    GeneratedKey,
    ReplicationResult,
    forget_replica,
    generate_key,
    replicate_archive,
    update_replicas,
)
lazy from steward.operations.restoration import RestorationResult, restore_archive
lazy from steward.operations.revocation import Revocation, RewrittenVersion, revoke_source
lazy from steward.operations.sequel import StartedSequel, start_sequel
lazy from steward.operations.staging import PreparedExport
lazy from steward.operations.status import Status, get_status, rebuild_archive
lazy from steward.operations.views import build_view
lazy from steward.operations.withdrawal import ExternalCopy, Withdrawal, withdraw_episode
lazy from steward.orchestration.agents.hooks import handle_session_end, handle_session_start, read_payload
lazy from steward.orchestration.agents.installation import InstallResult, install_agent, uninstall_agent
lazy from steward.orchestration.diagnosis import Diagnosis, diagnose_setup
lazy from steward.orchestration.dispatch import run_batch, run_batch_steps, run_export, run_export_steps
lazy from steward.orchestration.replication import start_replica_update
lazy from steward.orchestration.service import ServerInfo, ServiceOptions, run_service
lazy from steward.provenance.network import ProvenanceNode
lazy from steward.storage.replica_state import ReplicaLag
lazy from steward.storage.validation import verify_bag
lazy from steward.world.briefing import Briefing
lazy from steward.world.commissions import (
    CLAIM_HOURS,
    acknowledge_commission,
    claim_commission,
    release_commission,
)
lazy from steward.world.lineage import Branch, build_lineage
lazy from steward.world.profiles import EntityProfile, build_profile
lazy from steward.world.selection import build_briefing


class Archive:
    """The archive in `home`, else in STEWARD_HOME, else in the user's data directory."""

    def __init__(self, home: PathLike | None = None) -> None:
        self.home = Home.from_path(home)
        if self.home.withdrawing.exists():
            finish_interrupted_erasure(self.home)

    def check(
        self,
        workspace: PathLike,
        *,
        id: str | None = None,
        world: str | None = None,
        provisional: bool = False,
        explain: bool = False,
    ) -> Preview:
        return preview_export(self.home, Path(workspace), ExportOptions(id, world, provisional), explain)

    def init(self, directory: PathLike, *, write: bool = False) -> InferredSettings:
        """Return a project's inferred layout as a `steward.toml`. With `write`, save that file in `directory`."""
        return infer_settings(self.home, Path(directory), self.check(directory, provisional=True).world, write)

    def extract(self, folder: PathLike) -> Memory:
        """Return a directory's complete memory, protected items included."""
        return extract_memory(self.home, Path(folder))

    def export(
        self,
        workspace: PathLike,
        *,
        id: str | None = None,
        world: str | None = None,
        provisional: bool = False,
        release: Sequence[str] = (),
        by: str | None = None,
        prefect: bool = False,
    ) -> Receipt:
        """Return a `blocked` receipt if a gate fails. Raise `BadInput` for invalid input."""
        releases = (release,) if isinstance(release, str) else tuple(release)
        return run_export(self.home, Path(workspace), ExportOptions(id, world, provisional, releases, by), prefect)

    def import_memory(self, file: PathLike, *, id: str | None = None, world: str | None = None) -> Receipt:
        receipt = import_memory(self.home, Path(file), ExportOptions(id, world))
        start_replica_update(self.home)
        return receipt

    def show(self, episode: str, *, version: int | None = None, protected: bool = False) -> Memory:
        return load_memory(self.home, episode, version, protected)

    def show_json(self, episode: str, *, version: int | None = None, protected: bool = False) -> dict[str, Any]:
        """Return `show(...).as_json()`, from the index where it has that value."""
        return load_memory_json(self.home, episode, version, protected)

    def ncp(self, episode: str, *, version: int | None = None, protected: bool = False) -> dict[str, Any]:
        return convert_to_ncp(self.show(episode, version=version, protected=protected))

    def recall(
        self,
        query: str | None = None,
        *,
        world: str | None = None,
        kind: str | None = None,
        limit: int = 10,
        as_of: str | None = None,
        semantic: bool | None = None,
    ) -> list[SearchResult]:
        """By default the search is semantic if the `models` extra is installed."""
        return recall_passages(self.home, query, world, kind, limit, as_of, semantic)

    def inherit(
        self, world: str, *, max_words: int | None = None, as_of: str | None = None, about: str | None = None
    ) -> Briefing:
        """Without `max_words`, the lists are complete and only the Markdown is limited."""
        with open_index(self.home) as catalog:
            return build_briefing(catalog, world, max_words, as_of, about)

    def lorebook(self, world: str, **options: Any) -> dict[str, Any]:
        """Return `inherit(world, **options)` as a `lorebook_v3` document."""
        return build_lorebook(self.inherit(world, **options))

    def entity(self, name: str, *, world: str | None = None, as_of: str | None = None) -> EntityProfile:
        with open_index(self.home) as catalog:
            return build_profile(catalog, name, world, as_of)

    def proposals(self, *, world: str | None = None, as_of: str | None = None) -> list[ItemRelation]:
        """List the possible conflicts and proposed links that await a decision."""
        return list_proposals(self.home, world, as_of)

    def link(self, item: str, relation: str, other: str, *, by: str, world: str | None = None) -> ItemRelation:
        return record_link(self.home, item, relation, other, by, world)

    def correct(self, item: str, *, text: str | None = None, by: str, retract: bool = False) -> CorrectedItem:
        return correct_item(self.home, item, text, by, retract)

    def lineage(self, world: str) -> list[Branch]:
        with open_index(self.home) as catalog:
            return build_lineage(catalog, world)

    def status(self) -> Status:
        return get_status(self.home)

    def rebuild(self) -> Status:
        return rebuild_archive(self.home)

    def commissions(self, *, world: str | None = None, state: str | None = None) -> list[CommissionRecord]:
        with open_index(self.home) as catalog:
            return list_commissions(catalog, world, state)

    def claim(
        self, commission: str | None = None, *, by: str, world: str | None = None, hours: float | None = None
    ) -> CommissionRecord | None:
        return claim_commission(self.home, by, commission, world, CLAIM_HOURS if hours is None else hours)

    def acknowledge(self, commission: str, *, by: str | None = None) -> CommissionRecord:
        return acknowledge_commission(self.home, commission, by)

    def release(self, commission: str, *, by: str | None = None) -> CommissionRecord:
        return release_commission(self.home, commission, by)

    def start(
        self,
        commission: str | None = None,
        folder: PathLike | None = None,
        *,
        by: str | None = None,
        after: str | None = None,
    ) -> StartedSequel:
        """Open a sequel in `folder`, for `commission`, or after the episode `after`."""
        return start_sequel(self.home, commission, _to_path(folder), by, after)

    def batch(
        self, *roots: PathLike, prefect: bool = False, dask: str | None = None, progress: Progress | None = None
    ) -> Batch:
        return run_batch(self.home, list(map(Path, roots)), prefect, dask, progress)

    def deliver(
        self,
        episode: str | None = None,
        to: PathLike = "",
        *,
        audience: str = "reader",
        version: int | None = None,
        formats: Sequence[str] = (),
        trim: str | None = None,
        world: str | None = None,
        as_of: str | None = None,
    ) -> DeliveryResult:
        """Write the bundle of `episode`, or the omnibus of `world`. A `to` such as "book.pdf" is that one file."""
        return deliver(self.home, to, DeliveryRequest(episode, world, as_of, version, audience, tuple(formats), trim))

    def why(self, item: str, *, protected: bool = False) -> ProvenanceChain:
        return trace_causes(self.home, item, protected)

    def impact(self, source: str, *, protected: bool = False, report: PathLike | None = None) -> SourceImpact:
        if report is not None:
            return write_impact_report(self.home, source, report, protected)
        return trace_impact(self.home, source, protected)

    def graph(
        self, episode: str, format: str = "turtle", *, version: int | None = None, protected: bool = False
    ) -> RenderedGraph:
        return render_graph(self.home, episode, format, version, protected)

    def query(
        self,
        sparql: str,
        *,
        episode: str | None = None,
        world: str | None = None,
        protected: bool = False,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """Return SPARQL 1.1 results JSON. Evaluation stops after `timeout` seconds, by default 20."""
        return query_graph(self.home, sparql, episode, world, protected, timeout).as_json()

    def inspect(self, to: PathLike, episode: str | None = None, *, protected: bool = False) -> InspectionResult:
        return write_inspection_page(self.home, Path(to), episode, protected)

    def view(self, name: str, parameters: Mapping[str, str], *, protected: bool = False) -> dict[str, Any]:
        """Return the data of one page of `ui`. Its shape follows the front end, and may change in any release."""
        return build_view(self.home, name, parameters, protected)

    def audit(
        self,
        *,
        repair: bool = False,
        deep: bool = False,
        trust: bool = False,
        identity: PathLike | None = None,
        progress: Progress | None = None,
    ) -> AuditReport:
        if trust:
            trust_archive(self.home)
        if repair:
            return repair_archive(self.home, _to_path(identity), progress, deep)
        return audit_archive(self.home, progress, deep, _to_path(identity))

    def replicate(
        self,
        url: PathLike,
        *,
        recipient: str | None = None,
        recheck: bool = False,
        take_over: bool = False,
        progress: Progress | None = None,
    ) -> ReplicationResult:
        """`take_over` makes this home the owner of a replica that belongs to another."""
        return replicate_archive(self.home, str(url), recipient, recheck, progress, take_over)

    def update_replicas(
        self, *, recheck: bool = False, take_over: bool = False, progress: Progress | None = None
    ) -> dict[str, ReplicationResult | StewardError]:
        """Update every known replica, and return each one's result or error."""
        return update_replicas(self.home, recheck, progress, take_over)

    def keygen(self, file: PathLike) -> GeneratedKey:
        return generate_key(self.home, file)

    def forget_replica(self, url: PathLike) -> list[str]:
        """Stop auditing and purging a replica, and return the remaining ones."""
        return forget_replica(self.home, str(url))

    def restore(
        self, url: PathLike, *, identity: PathLike | None = None, progress: Progress | None = None
    ) -> RestorationResult:
        return restore_archive(self.home, str(url), _to_path(identity), progress)

    def withdraw(self, episode: str, *, by: str, reason: str, yes: bool = False) -> Withdrawal:
        """Without `yes`, return the plan and remove nothing."""
        return withdraw_episode(self.home, episode, by, reason, yes)

    def revoke(self, source: str, *, by: str, reason: str, yes: bool = False) -> Revocation:
        """`source` is EPISODE:SOURCE. Without `yes`, return the plan and remove nothing."""
        return revoke_source(self.home, source, by, reason, yes)

    def history(self, episode: str) -> list[VersionSummary]:
        return list_versions(self.home, episode)

    def diff(self, episode: str, *, from_version: int | None = None, to_version: int | None = None) -> VersionDiff:
        return compare_versions(self.home, episode, from_version, to_version)

    def checkout(
        self, episode: str, directory: PathLike, *, version: int | None = None, protected: bool = False
    ) -> Checkout:
        return check_out_version(self.home, episode, directory, version, protected)

    def pack(
        self,
        episode: str,
        file: PathLike,
        *,
        version: int | None = None,
        recipient: str | None = None,
        protected: bool = False,
        progress: Progress | None = None,
    ) -> PackResult:
        return pack_episode(self.home, episode, Path(file), version, recipient, protected, progress)

    def charts(self, world: str, to: PathLike, *, send: bool = False) -> ChartsResult:
        return write_charts(self.home, world, Path(to), send)

    def is_posting_enabled(self) -> bool:
        """Return whether an export may post to Asterion."""
        return is_posting_enabled(self.home)

    def read_charts(self, file: PathLike) -> ChartMemory:
        return read_charts(Path(file))

    def serve(self, options: ServiceOptions, on_ready: Callable[[ServerInfo], None]) -> None:
        """Run the watcher and the Prefect deployments until SIGINT or SIGTERM."""
        run_service(self.home, options, on_ready)

    def run_export_steps(
        self, workspace: Path, options: ExportOptions, run_step: StepRunner
    ) -> tuple[Receipt, Exception | None]:
        """For a flow: export in this process, with each step passed to `run_step`. An exception is returned."""
        return run_export_steps(self.home, workspace, options, run_step)

    def run_batch_steps(self, roots: Sequence[Path], executor: Executor | None, progress: Progress) -> Batch:
        """For a flow: commit in this process what `executor` prepares with `prepare_export`."""
        return run_batch_steps(self.home, roots, executor, progress)

    def prepare_export(self, workspace: Path) -> PreparedExport:
        return prepare_unattended(self.home, [workspace])[0]

    def install_hook(
        self, agent: str, *, user: bool = False, mcp: bool = True, skill: bool = False, keep_home: bool = False
    ) -> InstallResult:
        """Install for the project in the current directory. `keep_home` prefers an earlier installation's home."""
        return install_agent(self.home, agent, None if user else Path.cwd(), mcp, skill, keep_home)

    def remove_hook(self, agent: str, *, user: bool = False, mcp: bool = True) -> InstallResult:
        return uninstall_agent(agent, None if user else Path.cwd(), mcp)

    def diagnose(self) -> Diagnosis:
        """Check the home, replicas, keys and models, and the agents of the user and of the current directory."""
        return diagnose_setup(self.home, Path.cwd())

    def start_session(self, agent: str, payload: dict[str, Any]) -> dict[str, Any]:
        """Return the session-start hook's output for the `payload` of `agent`."""
        return handle_session_start(self.home, agent, payload)

    def end_session(self, payload: dict[str, Any]) -> None:
        """Start a detached export of the project in an agent's `payload`."""
        handle_session_end(self.home, payload)


def _to_path(path: PathLike | None) -> Path | None:
    return Path(path) if path else None


def export(workspace: PathLike, *, home: PathLike | None = None, **options: Any) -> Receipt:
    """Short for `Archive(home).export(workspace, ...)`."""
    return Archive(home).export(workspace, **options)


def check(workspace: PathLike, *, home: PathLike | None = None, **options: Any) -> Preview:
    """Short for `Archive(home).check(workspace, ...)`."""
    return Archive(home).check(workspace, **options)


def extract(folder: PathLike, *, home: PathLike | None = None) -> Memory:
    """Short for `Archive(home).extract(folder)`."""
    return Archive(home).extract(folder)


def bag(
    source: PathLike,
    destination: PathLike,
    algorithms: Sequence[str] = ("sha256",),
    *,
    progress: Progress | None = None,
) -> BagResult:
    """Copy any directory into a new bag."""
    return bag_directory(source, destination, algorithms, progress)


def verify(
    bag: PathLike, *, fixity_only: bool = False, deep: bool = False, progress: Progress | None = None
) -> ValidationResult:
    """Check any bag: a directory, a zip or a tar."""
    return verify_bag(bag, progress, fixity_only=fixity_only, deep=deep)
