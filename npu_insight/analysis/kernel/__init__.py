"""Where one kernel spends its time, what to try first, and how two runs of it differ."""
