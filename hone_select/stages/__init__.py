"""The stages and their order, shared by live runs and replay."""
