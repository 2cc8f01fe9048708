"""The learners' compiled inner loops. docs/numerics.md derives them."""
