"""What readers and collaborators receive."""
