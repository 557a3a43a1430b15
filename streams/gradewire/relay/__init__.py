"""Feeds the service from a site's own topic: a Faust agent that maps its JSON records to events."""
