"""One reader for each format. Each cuts a file into pieces and leaves the cells uninterpreted."""
