"""From a question to hits: cues, similarity, activation and ranking, over an index in memory."""
