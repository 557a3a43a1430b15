"""The gradewire command."""
