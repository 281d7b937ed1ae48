"""Parameter searches, curves and comparisons (Hietala 2015, chapter 6): their configuration, execution and storage."""
