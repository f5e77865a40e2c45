"""The subcommands of `liftcoast`, one a module."""
