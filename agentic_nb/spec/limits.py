"""Sizes past which input is refused. docs/language.md states them."""

FILE_CHARACTERS = 10_000_000
NESTING = 64
VALUES = 2_000_000  # In one file, with aliases expanded.
CHILD_DEPTH = 16
STEPS = 100_000  # With those of child workflows, as often as they are used.
MADE_CHARACTERS = 100_000_000  # By one expression or template.
TOOL_GROWTH = 10_000_000  # Characters that a tool for reshaping data may add to it.
NUMBER_BITS = 100_000  # Of a number made by `*` or `**` in an expression.
ATTACHMENT_BYTES = 20 * 2**20
REPORTED_PROBLEMS = 100
