"""Prefect flows, the server, the watcher and agent hooks."""
