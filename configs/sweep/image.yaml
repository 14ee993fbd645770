# @package _global_
# The paper's 18 pairs for images. Each set of scorers has its first job early, so that parallel workers seldom wait.
compile_rows: 2_000_000  # The jobs share their compiled code, so shorter ones repay it.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: cifar10
      +method: >-
        vanilla, st_gcl, tl_gcl, cvst_gcl, cvtl_gcl, rand_cl, st_pcl, est_gcl, est_pcl,
        cvst_pcl, ecvst_gcl, ecvst_pcl, tl_pcl, etl_gcl, etl_pcl, cvtl_pcl, ecvtl_gcl, ecvtl_pcl
