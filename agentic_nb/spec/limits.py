"""Sizes past which input is refused. docs/language.md states them."""

FILE_CHARACTERS = 10_000_000
NESTING = 64
VALUES = 2_000_000  # In one file, with aliases expanded.
CHILD_DEPTH = 16
REPEATED_LENGTH = 10_000_000  # Of text or a list made by `*` in an expression.
NUMBER_BITS = 100_000  # Of a number made by `*` or `**` in an expression.
ATTACHMENT_BYTES = 20 * 2**20
REPORTED_PROBLEMS = 100
