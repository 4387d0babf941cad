"""From frequent itemsets to rules: their measures, constraints, filters and trends."""
