"""File formats: text from documents, and image metadata and fingerprints. Pure functions over bytes."""
