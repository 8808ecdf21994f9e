"""Runs notebooks with nobody watching.

The kernel does the work, so this side imports little, and the rest only while that starts.
"""
