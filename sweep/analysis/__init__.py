"""From stored trials to an answer. The terminal, the report, MLflow and Python all use this."""
