"""The record: SQL tables, their migrations and the kept files."""
