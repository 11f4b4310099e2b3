"""Checks a bag against a profile in the form of the BagIt Profiles Specification 1.4.0."""

from collections.abc import Mapping
from typing import Any

from steward.bags.containers import BagContents
from steward.bags.tagfiles import BagTags

type BagProfile = Mapping[str, Any]


def list_required_files(profile: BagProfile) -> list[str]:
    return [
        *(f"manifest-{algorithm}.txt" for algorithm in profile["Manifests-Required"]),
        *(f"tagmanifest-{algorithm}.txt" for algorithm in profile["Tag-Manifests-Required"]),
        *profile["Tag-Files-Required"],
        *profile["Payload-Files-Required"],
    ]


def check_profile_tags(contents: BagContents, tags: BagTags, profile: BagProfile) -> None:
    if tags.version not in profile["Accept-BagIt-Version"]:
        contents.report_finding("profile", "bagit.txt", f"The profile does not accept BagIt {tags.version}.")
    if "fetch.txt" in contents.sizes and not profile["Allow-Fetch.txt"]:
        contents.report_finding("profile", "fetch.txt", "The profile does not allow this file.")
    for label, rule in profile["Bag-Info"].items():
        values = tags.info.get(label.lower(), [])
        if rule["required"] and not values:
            contents.report_finding("profile", tags.info_name, f"The profile requires the tag {label}.")
        if len(values) > 1 and not rule["repeatable"]:
            contents.report_finding("profile", tags.info_name, f"The profile allows the tag {label} only once.")
        if "values" in rule and not set(values) <= set(rule["values"]):
            message = f"The profile requires {label} to be {' or '.join(rule['values'])}."
            contents.report_finding("profile", tags.info_name, message)
