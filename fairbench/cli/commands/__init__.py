"""One module per command. Each has `register(app)`, and keeps heavy imports inside its functions."""
