"""The records and settings that every other part shares. No I/O."""
