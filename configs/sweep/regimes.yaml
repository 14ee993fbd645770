# @package _global_
# For compare: which method helps on which kind of data, labels and budget. docs/results.md has the map that it gives.
folder: regimes  # that holds the data sets
budget: updates
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      +regime: >-
        banking77, banking77_uniform, banking77_lookalike, noisyag,
        cifar10, cifar10_lookalike, cifar10_human18, cifar10_human40,
        letter, letter_uniform, letter_lookalike
      epochs: 2, auto
      methods: >-
        [data_map_gcl_sawtooth, ecvst_pcl, margin_gcl_linear, margin_gcl_linear_shuffled,
        data_map_ccs_keep_50, k_center_keep_50, random_keep_50, downweight, drop_flagged, gce, elr]
      seeds: "[0, 1, 2, 3, 4]"
      controls: false
      test_labels: trusted
