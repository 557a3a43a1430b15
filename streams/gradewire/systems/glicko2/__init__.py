"""Glicko-2: its rule, its working in words, and what a search varies."""
