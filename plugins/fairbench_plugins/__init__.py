"""The built-in plugins. They enter through the same hooks as anybody else's."""
