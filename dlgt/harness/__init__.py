"""The agent CLIs that dlgt drives. All knowledge of a vendor is in that vendor's folder."""
