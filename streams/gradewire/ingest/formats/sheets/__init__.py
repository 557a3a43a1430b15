"""CSV files and workbooks: sheets of games, of placings, of bridge sessions, or of players and grades."""
