"""The song pipeline's subject matter: procedural generators and real measurements.

Nothing here is a model, and nothing imports hone_select or Prefect. Each function depends only on
its arguments, so the same seed gives the same text or the same file.
"""
