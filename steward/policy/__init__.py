"""Export gates, protection and what may leave the archive. No I/O of its own."""
