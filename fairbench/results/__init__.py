"""Results: their schema, their files, and the tables and sentences that present them."""
