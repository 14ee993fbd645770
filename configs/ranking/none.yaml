# Vanilla training: every row, in every epoch.
