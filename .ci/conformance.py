"""Runs `verify` over the BagIt conformance suite, each case as a directory, a zip and a tar.

Usage: python .ci/conformance.py SUITE
"""

import shutil
import sys
import tempfile
from pathlib import Path

from steward.storage.validation import verify_bag

EXPECTED_VALIDITY = {"valid": True, "invalid": False, "linux-only": False}


def validate_each_form(case: Path) -> dict[str, bool]:
    with tempfile.TemporaryDirectory() as scratch:
        forms = {"directory": str(case)}
        for kind in ("zip", "gztar"):
            forms[kind] = shutil.make_archive(f"{scratch}/bag", kind, case.parent, case.name)
        return {form: verify_bag(path).valid for form, path in forms.items()}


def main(suite: Path) -> int:
    cases = sorted(case for kind in EXPECTED_VALIDITY for case in suite.glob(f"v*/{kind}/*") if case.is_dir())
    if not cases:
        sys.exit(f"{suite} holds no cases. Give the directory that holds v0.97 and v1.0.")
    passed_count = 0
    for case in cases:
        failed_forms = [
            form for form, valid in validate_each_form(case).items() if valid != EXPECTED_VALIDITY[case.parent.name]
        ]
        if failed_forms:
            print(f"WRONG {case.relative_to(suite)} as {', '.join(failed_forms)}")
        passed_count += not failed_forms
    for case in sorted(suite.glob("v*/warning/*")):
        result = verify_bag(case)
        codes = ", ".join(sorted({finding.code for finding in result.findings}))
        print(f"{case.relative_to(suite)}: {'valid' if result.valid else 'invalid'} ({codes})")
    print(f"BagIt conformance: {passed_count} of {len(cases)} right")
    return int(passed_count != len(cases))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1])))
