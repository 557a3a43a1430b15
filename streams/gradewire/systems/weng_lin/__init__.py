"""Weng-Lin, for teams and free-for-all games: its rule, its working in words, and what a search varies."""
