"""What all neural models share. Only `model`, `probed`, `inputs` and `settings` can be imported without torch."""
