"""Reads a folder: files, then Markdown entries, then a memory."""
