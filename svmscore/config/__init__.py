"""The settings: their schema, and how YAML and flags become them."""
