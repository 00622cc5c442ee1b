"""Turns typed columns into a feature matrix. Each transform learns, applies and serialises itself."""
