"""The subcommands of `liftcoast-train`. Each imports only the libraries that it needs."""
