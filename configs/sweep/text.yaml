# @package _global_
# The 17 pairs for text, as we read the paper.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: sarcasm
      +method: >-
        vanilla, rand_cl, st_pcl, sl_long_pcl, sl_short_pcl, ug_pcl, bg_pcl, tg_pcl, st_sl_long_pcl,
        st_sl_short_pcl, st_ug_pcl, st_bg_pcl, st_tg_pcl, ug_bg_tg_pcl, sl_long_ug_bg_tg_pcl,
        st_ug_bg_tg_pcl, st_sl_long_ug_bg_tg_pcl
