"""An answer as figures, an HTML page and files."""
