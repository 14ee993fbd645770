# @package _global_
# The 15 GCL twins of the text sweep's PCL pairs.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: sarcasm
      +method: >-
        st_gcl, sl_long_gcl, sl_short_gcl, ug_gcl, bg_gcl, tg_gcl, st_sl_long_gcl, st_sl_short_gcl,
        st_ug_gcl, st_bg_gcl, st_tg_gcl, ug_bg_tg_gcl, sl_long_ug_bg_tg_gcl, st_ug_bg_tg_gcl,
        st_sl_long_ug_bg_tg_gcl
