"""What any program needs: errors, redaction, the console and signals."""
