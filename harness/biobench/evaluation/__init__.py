"""From scores to figures, intervals and significance."""
