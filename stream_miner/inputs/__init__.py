"""Events, files and tables to baskets."""
