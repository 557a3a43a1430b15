"""The English Chess Federation's three-digit grade."""
