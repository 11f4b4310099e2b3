"""The MCP server, driven by the SDK's own client over stdio."""

import asyncio

import pytest
from mcp import Client, StdioServerParameters

from tests.support import STEWARD, create_workspace, write_files


def run_client(home, run_session):
    async def connect():
        async with Client(StdioServerParameters(command=STEWARD, args=["mcp", "--home", str(home)])) as client:
            await run_session(client)

    asyncio.run(connect())


def test_an_agent_drives_the_whole_loop(home, sample, tmp_path):
    """Check, export, recall, claim, inherit and trace return bounded, typed results, and errors say why."""
    village = str(sample("inwe-village"))
    facts = "".join(f"- F{n}: Bell number {n} rings.\n" for n in range(150))
    commissions = "".join(f"- C{n}: Write tale number {n}.\n" for n in range(150))
    large_workspace = create_workspace(
        tmp_path / "large",
        {"continuity-ledger.md": f"## Facts\n\n{facts}", "followup-commissions.md": f"# Commissions\n\n{commissions}"},
    )

    async def run_session(client):
        async def call(name, /, **arguments):
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result.content
            return result.structured_content["result"]

        tools = (await client.list_tools()).tools
        assert all(tool.output_schema and tool.description for tool in tools)
        offered = {name for tool in tools for name in (tool.name, *tool.input_schema["properties"])}
        assert not offered & {"protected", "release", "releases", "withdraw", "link", "correct"}

        assert (await call("check", workspace=village))["status"] == "ready"
        assert (await call("export", workspace=village))["status"] == "archived"
        assert (await call("recall", query="door"))[0]["episode"] == "inwe-village"
        claimed = await call("claim_commission", by="scribe")
        assert claimed["claimed_by"] == "scribe"
        assert (await call("acknowledge_commission", commission=claimed["id"]))["state"] == "acknowledged"
        assert len(await call("list_commissions", state="open")) == 2
        assert (await call("inherit", world="inwe"))["boundaries"]
        assert (await call("entity", name="Sefa"))["mentions"]
        await call("export", workspace=str(sample("inwe-flood")))
        assert "inwe-village:P3" in [proposal["other"] for proposal in await call("list_proposals")]
        assert (await call("why", item="inwe-village:F1"))["steps"]
        assert (await call("impact", source="inwe-village:S1"))["episodes"][0] == "inwe-village"

        refused = await client.call_tool("inherit", {"world": "nowhere"})
        assert refused.is_error
        assert "There is no world" in refused.content[0].text

        await call("export", workspace=str(large_workspace))
        listing = (await client.call_tool("list_commissions", {"world": "large"})).structured_content
        assert (len(listing["result"]), listing["omitted"]) == (100, {"result": 50})

    run_client(home, run_session)


@pytest.mark.parametrize("is_posting_enabled", [False, True])
def test_every_hint_is_set_and_only_a_posting_export_is_open_world(home, is_posting_enabled):
    write_files(home, {"steward.toml": f"[worlds.inwe]\nsend = {str(is_posting_enabled).lower()}\n"})

    async def run_session(client):
        hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert all(None not in hint.model_dump(exclude={"title"}).values() for hint in hints.values())
        assert [name for name, hint in hints.items() if hint.open_world_hint] == ["export"] * is_posting_enabled
        assert [name for name, hint in hints.items() if not hint.idempotent_hint] == ["claim_commission"]
        assert hints["recall"].read_only_hint and not hints["export"].read_only_hint

    run_client(home, run_session)
