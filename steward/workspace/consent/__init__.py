"""The input side of consent: decisions in the protocol notes, and sources with their authority, files and wording."""
