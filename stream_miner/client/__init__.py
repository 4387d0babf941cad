"""What programs and commands do beside a running daemon: feed it, subscribe to it, and query its window."""
