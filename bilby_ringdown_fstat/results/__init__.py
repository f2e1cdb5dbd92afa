"""What is read from finished results, ours and full-signal ones."""
