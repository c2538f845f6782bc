"""The papers' experiments, as variants of one study."""
