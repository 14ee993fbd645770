name: ngrams
_target_: easyfirst.models.ngrams.NgramNet
damping: 0.75  # holds back the rare terms; 0 does not
lr_scale: 5  # a factor on optimizer.lr
encoder:
  _target_: easyfirst.data.encoders.ngrams
  size: 30000  # the commonest words, pairs of words, pieces of words and punctuation marks
  pieces: [3, 4]  # their lengths in letters; [] is faster on long texts
