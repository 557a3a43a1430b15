"""Checks of what a sheet's unused columns hold, by kind of sheet."""
