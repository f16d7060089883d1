"""From the code to the run: what a run changed, which run wrote a line, and receipts."""
