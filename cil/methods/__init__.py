"""One file per paper. Methods know nothing of regularizers."""
