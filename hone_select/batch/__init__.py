"""Many selections from one file of tasks, without Prefect."""
