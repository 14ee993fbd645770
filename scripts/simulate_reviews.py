"""The audit before and after reviews, on data whose right labels are known. The reviews are simulated from those.

    python scripts/simulate_reviews.py clean_label data=text data.path=train.csv

The first argument names the column of right labels, and the rest are the audit's settings. It leaves audit.csv and
reviews.csv in the working folder, for `easyfirst compare ... reviews=reviews.csv`.
"""

import subprocess
import sys

import pandas as pd
from sklearn.metrics import f1_score

REVIEWS = 100


def audit(*settings):
    """Its first sentence, and its table."""
    command = [sys.executable, "-m", "easyfirst", "audit", *settings]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    verdict = next(line for line in lines if line.startswith(("At least", "About", "None of", "This audit")))
    return verdict, pd.read_csv("audit.csv", dtype=str, keep_default_na=False)


def report(title, verdict, table, clean_column):
    """A row that the reviewer changed counts as found."""
    is_wrong, is_found = table["label"] != table[clean_column], table["probability_wrong"].astype(float) > 0.5
    f1, right = f1_score(is_wrong, is_found, zero_division=0), (table["suggested_label"] == table[clean_column]).mean()
    print(f"{title}: {verdict}\n  {is_wrong.mean():.1%} are wrong; F1 {f1:.3f}; {right:.1%} of suggestions are right")


def main(clean_column, *settings):
    verdict, table = audit(*settings)
    report("Without reviews", verdict, table, clean_column)
    sample = table[table["review_order"].astype(int) <= REVIEWS]
    reviews = sample[["index", "row_key", "review_order"]].assign(label=sample[clean_column])
    reviews.to_csv("reviews.csv", index=False)
    report(f"After {REVIEWS}", *audit(*settings, "reviews=reviews.csv"), clean_column)


if __name__ == "__main__":
    main(*sys.argv[1:])
