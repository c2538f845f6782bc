"""The rules that every method shares: who is tested, and who is flagged."""
