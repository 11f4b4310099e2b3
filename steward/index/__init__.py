"""Data derived from the journal and the bags, and the only SQL."""
