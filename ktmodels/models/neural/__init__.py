"""What all neural models share. Only `model`, `inputs` and `settings` can be imported without torch."""
