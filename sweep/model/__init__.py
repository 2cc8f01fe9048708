"""What a sweep talks about: trials, results, metrics, options and plans. Plain data."""
