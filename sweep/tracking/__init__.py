"""Keeping results in MLflow. docs/results.md describes the format."""
