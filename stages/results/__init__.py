"""Score sets and what is made of them: metrics, gates, comparisons, tables and reports."""
