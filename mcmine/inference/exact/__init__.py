"""Exact counting by a sweep along each part of the frontier."""
