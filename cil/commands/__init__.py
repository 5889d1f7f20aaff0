"""One file for each subcommand of `cil`. Heavy imports wait until the command runs."""
