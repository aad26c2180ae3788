"""What each subcommand does. The arguments are declared in `conro.console.cli`."""
