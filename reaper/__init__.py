"""Ends the processes of Sessions. Imports nothing from dlgt, so that it stays small."""
