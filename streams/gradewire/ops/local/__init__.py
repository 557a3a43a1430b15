"""Kafka, Redis and the service's own processes, run on this machine for `up`, `demo` and the tests."""
