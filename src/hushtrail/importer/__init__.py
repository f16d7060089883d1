"""Record the transcripts that agents have already written."""
