"""Environments that follow `sr.protocols.Environment`."""
