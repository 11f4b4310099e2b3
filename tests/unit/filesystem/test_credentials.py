import pytest

from steward.filesystem.snapshot import DirectorySnapshot
from tests.support import write_files

AGE_KEY = "# created: 2026-01-01\n# public key: age1example\nAGE-SECRET-KEY-1" + "Q" * 58 + "\n"
PEM_KEY = "-----BEGIN " + "OPENSSH PRIVATE KEY-----\n" + "A" * 64


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".env", "A=1"),
        ("tools/.env.production", "A=1"),
        (".claude/settings.local.json", "{}"),
        (".codex/auth.json", "{}"),
        (".ssh/config", "Host a"),
        ("backup.txt", AGE_KEY),
        ("notes/key.md", f"```\n{AGE_KEY}```\n"),
        ("deploy", PEM_KEY),
        ("api_keys.txt", "github: ghp_" + "a" * 36),
        (".mcp.json", '{"env": {"API_KEY": "abc"}}'),
        (".cursor/mcp.json", "{}"),
        (".gemini/settings.json", '{"headers": {"Authorization": "Bearer abcd1234"}}'),
        (".claude/settings.json", '{"env": {"SEARCH_TOKEN": "abcd1234"}}'),
        (".codex/config.toml", 'args = ["--api-key", "abcd1234"]'),
        (".aider.conf.yml", "openai-api-key: abcd1234"),
        (".continue/config.yaml", "url: postgres://ada:abcd@localhost/notes"),
        ("opencode.json", '{"apiKey": "abcd1234"}'),
        ("tools.json", '{"env": {"KEY": "sk-ant-' + "a" * 40 + '"}}'),
    ],
)
def test_credential_is_omitted_with_a_finding(path, content, tmp_path):
    snapshot = DirectorySnapshot(write_files(tmp_path, {path: content}))
    assert (snapshot.files, [(f.code, f.file) for f in snapshot.findings]) == ({}, [("credential", path)])


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".env.example", "A="),
        (".claude/settings.json", "{}"),
        (".gemini/settings.json", '{"apiKey": "$GEMINI_API_KEY", "maxTokens": 10000000}'),
        (".codex/config.toml", 'env_key = "OPENAI_API_KEY"'),
        (".github/workflows/build.yml", "token: ${{ secrets.TOKEN }}"),
        ("settings/harbour.yaml", "secret: smugglers use the cellar"),
        ("id_ed25519.pub", "ssh-ed25519 AAAA"),
        ("tools/parse.js", PEM_KEY.partition("\n")[0]),
        ("pitch.key", b"PK\x03\x04"),
        ("bible/secrets.md", "Mara is the heir."),
        ("chapters/one.md", f"The screen read:\n\n{PEM_KEY}"),
    ],
)
def test_similar_file_is_kept(path, content, tmp_path):
    assert list(DirectorySnapshot(write_files(tmp_path, {path: content})).files) == [path]


def test_link_to_a_credential_is_omitted(tmp_path):
    (write_files(tmp_path, {".env": "A=1"}) / "settings.txt").symlink_to(".env")
    assert DirectorySnapshot(tmp_path).files == {}


def test_change_to_a_credential_does_not_change_the_snapshot(tmp_path):
    snapshot = DirectorySnapshot(write_files(tmp_path, {".env": "A=1", "a.md": "a"}))
    write_files(tmp_path, {".env": "A=22"})
    snapshot.confirm_unchanged()
    assert list(snapshot.files) == ["a.md"]
