"""The small SQL of `data.derive`, `where` and `policy.rules`: parsed into a tree of our own, and never run as code."""
