"""Chart memories and Asterion."""
