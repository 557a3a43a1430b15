"""The operator's commands for a running service: status, repairs and rebuilding."""
