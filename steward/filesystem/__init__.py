"""Directory snapshots, atomic writes and locks."""
