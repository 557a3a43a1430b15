"""Feeds the service from a site's own topic: a Faust agent that maps its records to events."""
