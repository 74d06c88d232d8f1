"""The default model: a filter gives mastery, and a regression and a network sharpen its predictions."""
