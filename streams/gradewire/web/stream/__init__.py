"""Server-sent events: a snapshot from Redis, joined to the grade topics with no gap."""
