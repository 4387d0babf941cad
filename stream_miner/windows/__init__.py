"""The stream clock, and which baskets enter and leave a window."""
