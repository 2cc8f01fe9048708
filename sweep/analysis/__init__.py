"""From a table of trials to findings. It knows nothing of where the table came from."""
