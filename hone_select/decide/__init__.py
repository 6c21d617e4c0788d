"""Pure decisions: values in, values out, with no store, Prefect or clock."""
