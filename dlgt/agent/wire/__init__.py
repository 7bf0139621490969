"""The providers' wire formats. They do no I/O."""
