"""Authority, Labels and consent decisions as ODRL 2.2 policies (https://www.w3.org/TR/odrl-vocab/)."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time

from steward.provenance.document import CREATIVE_COMMONS, ODRL, STEWARD, Iri, Resource, Value
lazy from steward.model.memory import ConsentDecision, Source

# Quoting a source copies it, and delivering the story passes the copy on.
_DISCLOSURE = (f"{ODRL}reproduce", f"{ODRL}distribute")
_LABEL_PROPERTIES = ("name", "community", "text", "projectUrl")


def describe_source_rights(iri: str, source: Source) -> Iterator[Resource]:
    """Yield the policy and Labels of the source `iri`. A protected or unknown source has prohibitions only."""
    policy, labels = f"{iri}.policy", source.labels or []
    is_open = source.authority == "open" and not source.protected
    rules = [_create_rule(f"{policy}.{action.removeprefix(ODRL)}", is_open, action, [iri]) for action in _DISCLOSURE]
    conditions = []
    if is_open and source.consent_expires:
        properties: list[tuple[str, Value]] = [
            (f"{ODRL}leftOperand", Iri(f"{ODRL}dateTime")),
            (f"{ODRL}operator", Iri(f"{ODRL}lt")),
            (f"{ODRL}rightOperand", datetime.combine(source.consent_expires, time(), UTC)),
        ]
        conditions.append(("constraint", Resource(f"{policy}.expiry", f"{ODRL}Constraint", properties)))
    if is_open and any(label.name in ("TK Attribution", "BC Provenance") for label in labels):
        duty = Resource(f"{policy}.attribution", f"{ODRL}Duty", [(f"{ODRL}action", Iri(f"{ODRL}attribute"))])
        conditions.append(("duty", duty))
    for rule in rules:
        rule.properties.extend((ODRL + name, Iri(condition.iri)) for name, condition in conditions)
    if is_open and any(label.name.endswith("Non-Commercial") for label in labels):
        rules.append(_create_rule(f"{policy}.commerce", False, f"{CREATIVE_COMMONS}CommercialUse", [iri]))
    yield Resource(iri, None, [(f"{ODRL}hasPolicy", Iri(policy))])
    yield from _create_policy(policy, rules)
    yield from (condition for _, condition in conditions)
    for number, label in enumerate(labels, 1):
        values = {STEWARD + name: value for name, value in label.as_json().items() if name in _LABEL_PROPERTIES}
        yield Resource(f"{iri}.label.{number}", f"{STEWARD}Label", [(f"{STEWARD}appliesTo", Iri(iri)), *values.items()])


def describe_decision_rights(
    iri: str, decision: ConsentDecision, targets: Sequence[str], assigner: str | None
) -> Iterator[Resource]:
    """Yield the policy that the decision `iri` sets for `targets`, if it has any and grants or refuses."""
    is_refusal = decision.answer == "denied" or decision.decision == "do-not-proceed"
    is_release = decision.decision == "release" and decision.gate in ("quotation", "possible-paraphrase")
    if targets and (is_refusal or is_release or decision.answer == "granted"):
        # A grant does not lift the prohibitions of a protected source, so it permits only drawing on it.
        action = "distribute" if is_release or is_refusal else "derive"
        rule = _create_rule(f"{iri}.policy.rule", not is_refusal, ODRL + action, targets)
        rule.properties.extend([(f"{ODRL}assigner", Iri(assigner))] if assigner else [])
        policy, _ = _create_policy(f"{iri}.policy", [rule])
        policy.properties.append((f"{STEWARD}decidedIn", Iri(iri)))
        yield from (policy, rule)


def _create_rule(iri: str, is_permission: bool, action: str, targets: Sequence[str]) -> Resource:
    class_iri = ODRL + ("Permission" if is_permission else "Prohibition")
    return Resource(iri, class_iri, [(f"{ODRL}action", Iri(action)), *((f"{ODRL}target", Iri(t)) for t in targets)])


def _create_policy(iri: str, rules: list[Resource]) -> list[Resource]:
    names = (str(rule.class_iri).removeprefix(ODRL).lower() for rule in rules)
    properties = [(ODRL + name, Iri(rule.iri)) for name, rule in zip(names, rules, strict=True)]
    return [Resource(iri, f"{ODRL}Set", [*properties]), *rules]
