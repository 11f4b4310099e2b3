"""The home on disk: bags, the journal, verification and replicas."""
