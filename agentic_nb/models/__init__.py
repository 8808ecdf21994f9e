"""Providers, and the three protocols that they speak."""
