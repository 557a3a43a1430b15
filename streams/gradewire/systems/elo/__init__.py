"""Elo after every result: its rule, its working in words, and what a search varies."""
