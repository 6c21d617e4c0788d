"""Replays, audits and tunings laid out for people."""
