"""Builds and queries the PROV-O graph."""
