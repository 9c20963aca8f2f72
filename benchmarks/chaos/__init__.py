"""Mixed work on three servers while they, their stores and their clients fail; then a check."""
