"""A model on loopback that does what the prompt's directives say."""
