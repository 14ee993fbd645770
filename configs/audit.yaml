defaults:
  - train
  - _self_
  - override recipe: practical

out: audit.csv       # every row, with its flag; the page for reviewing them goes beside it, as audit.html
encoder: ${audit.encoder}  # none by default; or such as sentence-transformers/all-MiniLM-L6-v2 or facebook/dinov2-small
encoder_size: ${audit.encoder_size}  # none by default; or pixels, in place of its own resizing and cropping
audit: {encoder: null, encoder_size: null}  # other names for those two
reviews: null        # the page's reviews.csv: it measures the share of wrong labels, and sharpens the flags
corrected: null      # a name for a copy of your table with the reviews applied; for class folders, a list of moves
suggestions: false   # true applies the suggested labels to that copy too
probabilities: null  # or a table of your own held-out probabilities, with a column for each class

# Pictures with no encoder are scored by a network. It also reads model, augment, schedule, batch_size and precision.
epochs: auto         # auto is 15, or more where the rows are few
optimizer:
  lr: 3.0e-3

# As in train: data, with its own settings; store, reuse and device; and noise, which measures the audit itself.
