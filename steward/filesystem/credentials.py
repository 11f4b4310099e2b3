"""Recognizes files that hold credentials, which must never enter a bag, a replica or a pack."""

import posixpath
import re

# A larger file is matched by its path only.
MAX_SCANNED_BYTES = 32 << 10

_PATH = re.compile(
    r"""(?ix)(?:^|/)(?:
        (?:\.env(?:[._-](?!example$|sample$|template$|dist$)[\w.-]+)? | [^/]+\.(?:env|p12|pfx|ppk|jks|kdbx)
        | \.envrc | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.git-credentials | \.s3cfg | rclone\.conf
        | id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)? | \.?credentials\.json | client_secret[^/]*\.json | \.claude\.json
        | \.(?:claude|codex|gemini|copilot|cursor|github|vscode)/(?:.*/)?
          (?:[^/]*\.local\.(?:json|toml)|auth\.json|oauth_creds\.json)
        | (?:\.|[\w-]+[._-])?mcp(?:[._-](?:config|settings|servers))?\.json | claude_desktop_config\.json
        | \.streamlit/secrets\.toml | \.docker/config\.json | \.kube/config
        )$ | \.(?:ssh|aws|gnupg)/
    )"""
)
_PRIVATE_KEY = (
    rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.{0,200}?)[\w+/]{40}"
    rb"|PuTTY-User-Key-File-\d:|AGE-SECRET-KEY-[0-9A-Z-]{40}"
)
_KEY_FILE = re.compile(rb"(?:\xef\xbb\xbf)?(?:[ \t]*(?:[#`][^\n]*)?\r?\n)*+(?:%b)" % _PRIVATE_KEY)
_TOKEN = re.compile(
    rb"%b|\b(?:sk-(?:ant|proj|or)-[\w-]{32}|gh[opsu]_\w{36}|github_pat_\w{40}|AKIA[0-9A-Z]{16}|AIza[\w-]{35}"
    rb"|xox[bp]-[\w-]{24}|hf_[A-Za-z]{34}|pnu_\w{32})" % _PRIVATE_KEY
)
# A configuration file of an agent or an editor: hidden, in a hidden directory, or named for its program.
_CONFIGURATION_PATH = re.compile(
    r"(?i)(?:^|/)(?:\.[^/]+rc|(?:\..*|opencode|crush|config)"
    r"\.(?:json[c5]?|toml|ya?ml|ini|conf|cfg))$"
)
# A literal value for a secret. A reference to a variable, such as "${API_KEY}" or "env:API_KEY", is not one.
_SECRET_SETTING = re.compile(
    rb"""(?ix)(?:(?:api|access|secret|private|auth)[_-]?key|_key|token|secret|password|passwd|authorization|[?&]key)
    ["']?[ \t]*[:=,][ \t]*(?:\r?\n[ \t]*-[ \t]|\[)?["']?(?:(?:bearer|basic)[ ])?+
    (?!env[:.]|os\.|process\.|your|(?-i:[A-Z]+(?:_[A-Z]+)+\b))(?!\w+["']?:)[\w+/.=~-]{8}
    |://[^\s/:@]{1,100}:[^\s/@$]{1,200}@"""
)
_PROSE_SUFFIXES = (".md", ".markdown", ".txt")


def is_credential_path(path: str) -> bool:
    """Return True if the relative `path` is a well-known location of keys, tokens or an agent's local settings."""
    return bool(_PATH.search(path))


def contains_credential(path: str, data: bytes) -> bool:
    """Return True if `data` has a private key, a token or a secret setting. Prose must be a key, not cite one."""
    if _CONFIGURATION_PATH.search(path) and _SECRET_SETTING.search(data):
        return True
    is_prose = posixpath.splitext(path)[1].lower() in _PROSE_SUFFIXES
    is_key_list = re.search(r"(?i)(?:\b|_)(?:keys?|tokens?|identity)\.txt$", path)
    return bool(_KEY_FILE.match(data) if is_prose and not is_key_list else _TOKEN.search(data))
