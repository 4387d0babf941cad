"""What goes with a cart, and which thresholds predict that best."""
