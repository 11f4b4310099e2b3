"""BagIt: writing, validation and containers, independent of episodes."""
