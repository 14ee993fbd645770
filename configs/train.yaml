defaults:
  - job
  - _self_
  - model: student
  - teacher: none       # scores the rows for tl, etl, cvtl and ecvtl
  - optimizer: adam
  - loss: default       # follows the task
  - augment: none
  - ranking: none       # what scores the rows; none is vanilla training
  - algorithm: pcl      # which rows fill an epoch
  - pacing: staircase   # what fraction of the rows an epoch uses
  - selection: none     # prunes: ccs, hardest or random, with keep=; or infobatch
  - clean: none         # audits the training labels first: such as downweight, drop_flagged, relabel or consensus
  - schedule: constant  # the learning rate; the recipe may choose another
  - trainer: default
  - callbacks: none
  - logger: csv
  - recipe: practical   # or paper
  - data: digits        # last, since each data set chooses its own model, recipe and length

encoder: null           # a pretrained model of texts or pictures, on whose features a small head trains
encoder_size: null      # pixels to scale pictures to, in place of the encoder's own resizing and cropping
reviews: null           # for clean=relabel: a file of reviewed rows, as the audit's page gives it; or several
task: null              # classification, regression or multilabel; null goes by the labels
metric: null            # such as macro_f1, auroc or spearman, or your function's dotted name; null goes by the labels
higher_is_better: null  # for a metric of your own: true or false
class_weights: null     # balanced, sqrt, or by name, such as {spam: 5}
logit_adjustment: auto  # how far training offsets uneven classes; 0 is off, and auto goes by the metric
seeds: [0, 1, 2, 3, 4]  # finished ones are read from the store
epochs: auto            # vanilla's length; auto is a multiple of the epoch at which validation peaks
batch_size: 128
average: false          # evaluate a running average of the weights; the recipe chooses
rates: []               # learning rates for the validation rows to choose among; auto searches; the recipe chooses
hard_first: false       # true reverses the curriculum
shuffled: false         # true draws the curriculum's very rows in a random order
keep: null              # the share of the training rows that the selection keeps
budget: epochs          # or updates: a curriculum trains for as many updates as vanilla
updates: null           # train for just this many updates, with the schedule fitted to them
role: null              # baseline, candidate or control; null goes by the method's parts
module:                 # the LightningModule, whose training_step has the forward pass and the loss
  _target_: easyfirst.training.module.TrainingModule
audit:                  # for clean=: the pretrained model on whose features the audit scores the rows
  encoder: ${encoder}
  encoder_size: ${encoder_size}
scorer:
  epochs: null          # null is `epochs`, or the ranking's share of them
data:
  name: null            # in reports; null is the path's last part
  validation: 0.1       # the shares to carve out, where the source has no such split
  test: 0.2
  subset: null          # train on only this many rows
noise:                  # wrong labels, given on purpose; test labels stay as they are
  _target_: easyfirst.data.noise.noisy_labels
  rate: 0               # the share that get another class
  kind: uniform         # any other class; neighbour, the next one; or lookalike, a similar one, for ambiguous rows
  validation: true      # false keeps the validation labels clean
  seed: 0
  path: null            # or a table of labels to train on
  column: noisy_label
glove:
  path: null            # local word vectors, in place of the Hub's

store: store            # the folder of caches and results
reuse: same_code        # any_code takes stored results even if the code has been edited since
device: auto            # cpu, cuda
devices: 1              # more share out each batch of one model, under DDP
precision: auto         # float32, bfloat16
workers: auto           # on a CPU, processes that each train a model on one thread; 0 uses threads in their place
cohort_size: 5          # how many models train side by side
cuda_graph: true        # capture the cohort's step in one graph
compile_rows: 25_000_000  # on CUDA, compile an image model whose cohort trains on this many rows; null never does
