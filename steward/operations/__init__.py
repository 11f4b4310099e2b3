"""The jobs that span the other parts."""
