"""Clients on the official SDKs, which are optional extras."""
