"""AI Sandbox's Mine Hunter over HTTP: the agent server, and the sandbox that plays against it."""
