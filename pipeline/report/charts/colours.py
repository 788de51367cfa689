"""Each colour keeps its meaning from chart to chart."""

INK = "#1c2430"
MUTED = "#566173"
GRID = "#e7ebf0"
DATA = "#6b778a"
FIT = "#1f5fbf"
MEAN_BAND = "#9dbdec"
ROW_BAND = "#e0ebfa"
ACCENT = "#d1600c"

SERIES = (FIT, ACCENT, "#009e73", "#cc79a7", "#56b4e9", "#7a4fb5", "#b59b00", INK)
"""For the runs or candidates of one chart."""
