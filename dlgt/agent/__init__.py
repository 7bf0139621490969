"""The built-in agent: one worker process that hosts every `api` Session, and speaks ACP."""
