"""How right and how quiet Hushtrail is on a folder of real transcripts."""
