"""DKT-CLE: a knowledge stream and a cognitive load stream that inform each other."""
