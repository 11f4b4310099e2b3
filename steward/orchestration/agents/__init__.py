"""Coding agents: their hooks, MCP registration and skill, and what the hooks do."""
