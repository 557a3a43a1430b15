"""Elo by rating periods: FIDE's regulations of today and of 2001, and Elo by the season."""
