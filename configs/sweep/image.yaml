# @package _global_
# The paper's 18 pairs for images.
compile_rows: 2_000_000  # The jobs share their compiled code, so shorter ones repay it.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: cifar10
      +method: >-
        vanilla, rand_cl, st_gcl, st_pcl, est_gcl, est_pcl, cvst_gcl, cvst_pcl, ecvst_gcl,
        ecvst_pcl, tl_gcl, tl_pcl, etl_gcl, etl_pcl, cvtl_gcl, cvtl_pcl, ecvtl_gcl, ecvtl_pcl
