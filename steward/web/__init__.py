"""`steward ui`: a server on the loopback address for the front end. It calls only the API."""
