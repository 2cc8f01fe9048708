"""One file a command, and the session that owns the lock, Ray and the store."""
