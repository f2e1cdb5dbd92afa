"""A scan repeated on simulated signals: backgrounds and campaigns."""
