"""One explanation of a run, rendered as terminal text, Markdown or HTML."""
