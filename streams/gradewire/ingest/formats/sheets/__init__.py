"""CSV and Excel sheets: of games, of sessions, or of players and their starting grades."""
