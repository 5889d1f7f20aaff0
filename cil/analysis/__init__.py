"""The two papers' analyses of how representations move from session to session."""
