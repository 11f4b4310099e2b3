"""What the episodes add up to: the index, recall, inheritance and commissions."""
