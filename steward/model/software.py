"""This program's name and version, as archives record them."""

NAME = "export-steward"
VERSION = "0.2.0"
ARCHIVE_FORMAT = 2
