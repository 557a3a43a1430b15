"""Grades as files that other programs, and Gradewire itself, can read."""
