"""Runs the benchmark's programs and compares their figures."""
