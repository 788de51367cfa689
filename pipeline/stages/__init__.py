"""The steps of a fit: load, design, select, diagnose, tabulate, predict. Values in, values out."""
