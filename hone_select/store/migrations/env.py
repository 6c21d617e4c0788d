"""Alembic's entry point. The caller supplies a connection whose transaction holds the lock."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"], version_table="hone_select_version"
)
context.run_migrations()
