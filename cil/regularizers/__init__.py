"""Loss terms that stack on any method. Regularizers know nothing of methods."""
