"""Duplicate bridge grades: `ngs` and its two presets."""
