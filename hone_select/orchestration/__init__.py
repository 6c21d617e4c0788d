"""The only importer of Prefect."""
