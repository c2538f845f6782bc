"""What a plugin sees: records, hooks, protocols, settings and inputs."""
