"""Finding wrong labels: held-out scores for every row, and from them the chance that its label is wrong.

`audit_rows`, in study/auditing.py, puts these parts together for a study's rows.
"""
