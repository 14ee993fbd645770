"""From scores for each seed and test row to intervals and verdicts. docs/statistics.md gives the reasoning."""
