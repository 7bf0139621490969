"""Profiles and the launch environment."""
