"""A fitted model as plain arrays, with its predictions, diagnostics, summaries and pruning."""
