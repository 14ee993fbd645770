"""From run records to statistics, tables, figures and the page."""
