"""Typed columns to a feature matrix. Each transform learns, applies and serialises itself."""
