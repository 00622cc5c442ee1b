"""`svmscore outcomes`."""
