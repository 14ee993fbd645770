# Every row is kept.
