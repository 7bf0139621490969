"""A scripted model, scripted agent CLIs and a private daemon, for tests that need no account."""
