"""Last-touch attribution of purchases to recommendation lists."""
