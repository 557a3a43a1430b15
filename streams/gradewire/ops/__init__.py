"""The operator's tools, and the service on one machine."""
