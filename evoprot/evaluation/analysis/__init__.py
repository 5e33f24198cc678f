"""`analyse`: all that `evoprot run` finds out about a data set."""
